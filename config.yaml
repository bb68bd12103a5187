# Every setting, with its default. docs/settings.md says more.
# Override single ones with `--config gamma=0.5`, or with `--configfile FILE`,
# which needs only the keys that differ.

backbone: vit_base_patch16_224.dino  # a timm DINO or DINOv2 ViT
image_size: 224                      # pixels; a multiple of the backbone's patch size
views: 32                            # banked views of each image, centre crop included; or live
block_lr: 0.1                        # the last block's learning rate; 0.003 to 0.01 for ViT-S
bank_dir: null                       # where banks are kept; null means results/_banks
device: auto                         # auto, cpu or cuda
seeds: [0, 1, 2]

gamma: auto                          # the quantile that sets the selection's size: 0 to 1, or auto
baseline_epochs: 200
rounds: 6
round_epochs: 20
retrain_epochs: 100

# A dataset has a `layout` and a `path`, which starts at the working directory. It may set:
#   classes         old plus new; a table must say it
#   neighbours      K of the scores; 15 for cub, otherwise half the mean class size
#   entropy_weight  of SimGCD's regulariser; 2
#   flip            whether views may be mirrored; true, but not for digits
datasets:
  cub: {layout: cub, path: data/CUB_200_2011}
  digits: {layout: digits}
  # mine: {layout: table, path: photos.csv, classes: 30}
