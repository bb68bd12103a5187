#!/usr/bin/env bash
# What test_mishaps.py does on a cluster that forgets a job as soon as it can.
set -euo pipefail
here=$(dirname "$0")

make() {
    exec snakemake "$@" --snakefile "$here/mishaps.smk" --profile "$here/../../slurm" \
        --seconds-between-status-checks 1 --latency-wait 2
}
await() { until "$@"; do kill -0 $workflow; sleep 0.1; done; }
queue_is_empty() { [[ -z $(squeue --noheader --states=all) ]]; }

# Pre-emption without requeueing, with no retry to spend. Here Slurm must remember the job until the next poll.
if [[ ${1:-} == preempted ]]; then
    make preempted/done --retries 0 >preempted.txt 2>&1 &
    workflow=$!
    await test -s preempted/attempts
    srun --partition urgent --exclusive true
    wait $workflow
    exit
fi

# A node fails, and Slurm requeues its job, which then needs a retry. Meanwhile each question to squeue is noted.
mkdir watched
printf '#!/bin/sh\necho $(date +%%s.%%N) "$@" >>%s/asked.txt\nexec %s "$@"\n' "$PWD" "$(command -v squeue)" >watched/squeue
chmod +x watched/squeue
PATH=$PWD/watched:$PATH make stranded/done --default-resources slurm_partition=pair >stranded.txt 2>&1 &
workflow=$!
await test -s stranded/attempts
await awk 'END { exit NR < 4 }' asked.txt 2>/dev/null
scontrol update NodeName=frail State=DOWN Reason=test
await grep -q . stranded/waiting 2>/dev/null
asked=$(wc -l <asked.txt)
await awk "END { exit NR <= $asked }" asked.txt
touch stranded/go
wait $workflow

# Jobs that end and are forgotten between two polls.
make {succeeding,interrupted}/done --retries 0 --nolock >forgotten.txt 2>&1 &
workflow=$!
make failing/done --nolock >failing.txt 2>&1 &
other=$!
await test -s succeeding/attempts -a -s failing/attempts -a -e interrupted/checkpoint.safetensors
kill -STOP $workflow $other
touch {succeeding,failing}/go
scancel --signal KILL --full "$(cat interrupted/attempts)"
await queue_is_empty
kill -CONT $workflow $other
wait $workflow
wait $other

! (make mismatched/done >mismatched.txt 2>&1)
