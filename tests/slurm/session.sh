#!/usr/bin/env bash
# What test_slurm.py does on the cluster, from the root of a clone.
set -euo pipefail

snakemake --profile slurm results/cub/simgcd_sel/acc.json &
workflow=$!

# Pre-empt a baseline once it has a checkpoint.
until checkpoint=$(find results -path '*/simgcd/*' -name checkpoint.safetensors 2>/dev/null | grep -m1 .); do
    kill -0 $workflow
    sleep 0.1
done
seed=$(grep -oP 'seed-\K\d+' <<<"$checkpoint")
scontrol requeue "$(scontrol --oneliner show job | grep "Comment=rule_baseline\S*_$seed " | grep -oP '^JobId=\K\d+')"
wait $workflow
scontrol --oneliner show job >jobs.txt

# With live views the features are a long step.
snakemake --profile slurm results/cub/views-live/count.json
scontrol --oneliner show job | grep -vFf jobs.txt >live-jobs.txt

# The fake GPUs are given to a job, but cannot be used.
for gpus in 0 1; do
    srun --gpus=$gpus env PYTHONPATH=src python -c \
        "from startover.runtime.devices import choose_device; print(choose_device('auto'))" \
        >"with-$gpus-gpus.txt" 2>&1 || true
done
