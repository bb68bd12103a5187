# `startover demo`: the whole method on handwritten digits, in minutes on a laptop.
backbone: vit_small_patch16_224.dino
image_size: 64
views: 3
block_lr: 0.003
seeds: [0]
baseline_epochs: 20
rounds: 3
round_epochs: 5
retrain_epochs: 15
