#!/usr/bin/env bash
# Run a command beside a real Slurm, whose main node has two fake GPUs: cluster.sh COMMAND [ARGUMENT ...]
#
# Needs root and Debian's slurmctld, slurmd, slurm-client, munge and iproute2. All runs in
# namespaces of its own: the daemons see only loopback, and end when the command does.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    unshare --net --uts --pid --fork --mount-proc --kill-child "$0" --inside "$state" "$@"
    exit
fi
state=$2
shift 2

hostname node
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # Slurm's lookups fail when 127.0.0.1 is the only address
mkdir "$state"/{bin,cgroup,control,spool,spool/node,spool/frail}
chmod 755 "$state"
mknod "$state/gpu0" c 1 3
mknod "$state/gpu1" c 1 3

export SLURM_CONF=$state/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket,cred_expire=5
StateSaveLocation=$state/control
SlurmdSpoolDir=$state/spool/%n
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd-%n.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=${MIN_JOB_AGE:-3600}
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
NodeName=node NodeAddr=127.0.0.1 CPUs=32 RealMemory=64000 Gres=gpu:2 Weight=9
NodeName=frail NodeHostname=node NodeAddr=127.0.0.1 Port=17002 CPUs=32 RealMemory=64000 Weight=0
PartitionName=pair Nodes=frail,node
PartitionName=first Nodes=node Default=YES
PartitionName=second Nodes=node
PartitionName=urgent Nodes=node PriorityTier=2
END
echo "NodeName=node Name=gpu File=$state/gpu[0-1]" >"$state/gres.conf"
printf '%s\n' CgroupPlugin=cgroup/v1 CgroupAutomount=no "CgroupMountpoint=$state/cgroup" >"$state/cgroup.conf"

# Snakemake's job step drops SLURM_CONF before it calls srun.
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$state/bin/srun"
chmod +x "$state"/bin/*
export PATH=$state/bin:$PATH:/usr/sbin

(umask 077 && head -c 128 /dev/urandom >"$state/munge.key")
munged --force --key-file="$state/munge.key" --socket="$state/munge.socket" \
    --pid-file="$state/munge.pid" --log-file="$state/munge.log" --seed-file="$state/munge.seed"
slurmctld
slurmd -N node
slurmd -N frail
for _ in {1..150}; do
    if [[ $(sinfo --noheader --partition pair --format %t) == idle ]]; then
        "$@"
        exit
    fi
    sleep 0.2
done
echo "Slurm did not start:" >&2
tail "$state"/*.log >&2
exit 1
