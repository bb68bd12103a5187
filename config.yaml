# Every setting, with its default. docs/settings.md says more.
# Change them here, with `--config gamma=0.5`, or with `--configfile FILE`,
# which needs only the keys that differ.

backbone: vit_base_patch16_224.dino  # any timm model, or hf-hub:OWNER/NAME
weights: null                        # a safetensors file, in place of the published weights
int8: false                          # whether a CPU runs the frozen blocks in 8 bits, which is quicker
image_size: 224                      # pixels; a multiple of the backbone's patch size
framing: auto                        # whole images, or the published centre crops; auto: whole for your own
views: 8                             # stored crops of each image, the first included; or live
bank_dir: null                       # where the crops are stored; null means results/_banks
window_gb: auto                      # of crops that a training holds at a time; auto: 10 on a GPU, 2 on a CPU
device: auto                         # auto, cpu or cuda
precision: float32                   # of the paper's trainings; bfloat16 is quicker where the device has it
max_job_minutes: 720                 # the most time that a job asks a cluster for
seeds: [0, 1, 2]                     # one whole run of the method each
method: discover                     # what `startover run` runs; a Snakemake target names its own
discover_rounds: 2                   # how often `discover` starts over; 0 trains nothing
gamma: auto                          # the quantile that sets the selection's size: 0 to 1, or auto
block_lr: 0.1                        # the last block's learning rate; 0.003 to 0.01 for ViT-S
baseline_epochs: 200                 # of the first training
rounds: 6                            # of scoring, selecting and training the selector
round_epochs: 20                     # of the selector, in each round
retrain_epochs: 100                  # of the training that starts over
strategy: neighbours                 # or, as in the paper's Table 3, unconstrained or random
round_loss: both                     # or, as in its Table 5, supcon or ce alone
batch_size: 128                      # images in a step
head_lr: 0.1                         # the heads' learning rate
supervised_weight: 0.35              # the supervised terms' share of a baseline's loss
ce_weight: 1.0                       # the paper's lambda, in a round's loss
supcon_temperature: 0.07             # of SupCon
contrastive_temperature: 1.0         # of the self-supervised contrastive term
student_temperature: 0.1             # of the classifier
teacher_start_temperature: 0.07      # of SimGCD's teacher, at first
teacher_temperature: 0.04            # and from epoch 30 on
paper_datasets: auto                 # those in the tables; auto: the ones that you added, or else the paper's
sweep_neighbours: auto               # the K of table4; auto: the paper's, or a third to twice the dataset's K
sweep_gamma: [0, 0.25, 0.5, 0.75, 1] # the rows of the target `gammas`
compare: {}                          # the grid of the target `compare`: datasets, methods, and any settings

# A dataset has a `layout` and a `path`, which starts at the working directory. It may set:
#   classes         old plus new, or auto to estimate it; a table must say one or the other
#   neighbours      K of the scores; its benchmark's, otherwise half the mean class size
#   entropy_weight  of SimGCD's regulariser; its benchmark's, otherwise 1
#   processes       GPUs that train together, which multiply batch and rates; its benchmark's, otherwise 1
#   flip            whether views may be mirrored; true, but not for digits
#   views           in place of the setting above
#   unlabelled      names of subfolders or labels that mean no class, beside the usual ones
#   literal         names that are classes just as they are spelt, such as NA
#   columns         for layout: table, the two that hold the path and the label
#   hide            the share of classes to treat as new, which makes a benchmark; with split_seed
#   long_tail       thins the classes, down to one in so many images; with split_seed
#   corrections     a CSV file of paths and labels that replace the dataset's
#   baselines       names of other methods, each with a file of its clusters
datasets:
  cub: {layout: cub, path: data/CUB_200_2011}
  scars: {layout: scars, path: data/stanford_cars}
  aircraft: {layout: aircraft, path: data/fgvc-aircraft-2013b}
  pets: {layout: pets, path: data/oxford-iiit-pet}
  cifar10: {layout: cifar10, path: data/cifar-10-batches-py}
  cifar100: {layout: cifar100, path: data/cifar-100-python}
  imagenet_100: {layout: imagenet_100, path: data/imagenet}
  imagenet_1k: {layout: imagenet_1k, path: data/imagenet}
  herbarium_19: {layout: herbarium_19, path: data/herbarium_19}
  digits: {layout: digits}
  # mine: {layout: table, path: photos.csv, classes: 30}
  # more: {layout: folders, path: ~/photos, classes: auto}

# The published settings, for every dataset with that layout. Aircraft, Pets and CIFAR are
# downloaded from torchvision's addresses, unless `url` and `md5` name a mirror.
benchmarks:
  cub:
    neighbours: 15
    entropy_weight: 2
    url: https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz
    md5: 97eceeb196236b17998738112f37df78
  scars: {neighbours: 15, entropy_weight: 1}
  aircraft: {neighbours: 15, entropy_weight: 1}
  pets: {neighbours: 15}
  cifar10: {neighbours: 200, entropy_weight: 1}
  cifar100: {neighbours: 200, entropy_weight: 4}
  imagenet_100: {neighbours: 200, entropy_weight: 1}
  imagenet_1k: {neighbours: 200, entropy_weight: 1, processes: 8}
  herbarium_19: {neighbours: 15, entropy_weight: 1}
