# snakemake --profile slurm results/cub/simgcd_sel/acc.json    See docs/cluster.md.

# Your site. Uncomment what it needs; nothing else names a partition, an account or a GPU type.
default-resources:
  mem_mb: 2000
  runtime: 30
  # slurm_account: my_account
  # slurm_partition: cpu
set-resources:
  bank: &gpu_jobs
    nodes: 1
    # slurm_partition: gpu
    # gpu_model: a100
    # gpu: 0  # on a cluster without GPUs, together with `device: cpu`
  adapt: *gpu_jobs
  baseline: *gpu_jobs
  classify_job: *gpu_jobs
  features_job: *gpu_jobs
  mix_job: *gpu_jobs
  pretrained_job: *gpu_jobs
  retrain: *gpu_jobs
  round: *gpu_jobs
  score: *gpu_jobs
  select: *gpu_jobs
  time_search: *gpu_jobs

executor: startover  # Snakemake's Slurm executor, which here never loses sight of a job
jobs: 100
local-cores: 4  # for the trivial steps, which run on the login node
retries: 2  # with two and three times the memory and time
keep-going: true
ignore-incomplete: true  # a step's own record tells whether it ended
latency-wait: 60
seconds-between-status-checks: 5  # after a job has ended; the waits then grow to a minute
show-failed-logs: true
startover-requeue: true  # every option slurm-NAME of Snakemake's executor is startover-NAME here
