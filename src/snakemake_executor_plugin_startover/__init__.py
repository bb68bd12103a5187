"""Snakemake's Slurm executor, with our own way of watching the jobs.

The original waits for ever on a job that is pre-empted without requeueing, or that Slurm forgets
between two polls, and without accounting it cannot tell which node failed. Submitting is left to
it, with all its resources.
"""

import asyncio
import os
import shlex
import subprocess
import time
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import snakemake_executor_plugin_slurm as slurm
from snakemake_interface_common.exceptions import WorkflowError

common_settings, ExecutorSettings = slurm.common_settings, slurm.ExecutorSettings

# The package startover has these three too. Importing it here, when Snakemake starts, would put
# the installed copy in the place of the one beside the Snakefile.
WRONG_BUILD = "This build of torch does not suit the GPU"
CHECKPOINT, SUBMITTED = "checkpoint.safetensors", "STARTOVER_SUBMITTED"

FORGOTTEN = "unknown, because Slurm has forgotten the job"
INTERRUPTED = {"TIMEOUT", "NODE_FAIL", FORGOTTEN}
ENDED = {"PREEMPTED", "BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "OUT_OF_MEMORY", *INTERRUPTED}
CLUSTER_RESOURCES = ("cluster", "clusters", "slurm_cluster")
QUERY_SECONDS = 60
SLOWING, LONGEST_WAIT = (
    1.5,
    12,
)  # the wait grows while nothing ends, to so many times its first length
LONGEST_NAME = 200

# The original names a folder of logs after all of a job's wildcards, which may be too long.
_all_wildcards = slurm.get_job_wildcards
slurm.get_job_wildcards = lambda job: _all_wildcards(job)[-LONGEST_NAME:]


class Executor(slurm.Executor):
    def __post_init__(self, test_mode: bool = False) -> None:
        self.progress: dict[Any, set[Any]] = {}  # of each job, when it was submitted
        self.nodes: dict[str, str] = {}  # where each job was last seen
        self.skipped_polls, self.wait_polls = 0, 1.0
        super().__post_init__(test_mode)

    def get_job_exec_prefix(self, job: Any) -> str:
        inherited = super().get_job_exec_prefix(job)
        return " && ".join(filter(None, [inherited, f"export {SUBMITTED}=1"]))

    def get_job_exec_suffix(self, job: Any) -> str:
        return shlex.join(["touch", str(self._proof(job))])

    def run_job(self, job: Any) -> None:
        self._proof(job).unlink(missing_ok=True)
        self.progress[job.jobid], self.wait_polls = _progress(job), 1.0
        super().run_job(job)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        # Polls are left out, and not made longer, so that a new job or Ctrl-C never waits for one.
        self.skipped_polls += 1
        if self.skipped_polls < self.wait_polls:
            for submitted in active_jobs:
                yield submitted
            return
        self.skipped_polls, self.wait_polls = 0, min(self.wait_polls * SLOWING, LONGEST_WAIT)
        states: dict[str | None, dict[str, str] | None] = {}
        for cluster in {_cluster(submitted.job) for submitted in active_jobs}:
            async with self.status_rate_limiter:
                states[cluster] = await asyncio.to_thread(self._query, cluster)
        for submitted in active_jobs:
            known = states[_cluster(submitted.job)]
            state = "" if known is None else self._state(submitted, known)
            if state == "COMPLETED" or state in ENDED:
                self.wait_polls = 1.0
            if state == "COMPLETED":
                if not self.workflow.executor_settings.keep_successful_logs:
                    submitted.aux["slurm_logfile"].unlink(missing_ok=True)
                self.report_job_success(submitted)
            elif state in ENDED:
                self._ended(submitted, state, active_jobs)
            else:
                yield submitted

    def _proof(self, job: Any) -> Path:
        """The file that a job leaves when it succeeds, which outlasts Slurm's memory of it."""
        return Path(self.tmpdir, f"{job.jobid}.succeeded")

    def _query(self, cluster: str | None) -> dict[str, str] | None:
        """The state of each of this run's jobs that Slurm knows. None if it does not answer."""
        # squeue filters by name itself. Only a filter by user spares the controller the others.
        command = ["squeue", f"--user={os.getuid()}", f"--name={self.run_uuid}", "--all", "--array"]
        command += ["--states=all", "--format=%i|%T|%N"]
        if (lines := self._ask(command, cluster)) is None:
            return None
        rows = [line.strip().split("|") for line in lines if "|" in line]
        self._avoid_failed_nodes({row[0]: row for row in rows}, cluster)
        return {number: state for number, state, _ in rows}

    def _avoid_failed_nodes(self, rows: dict[str, list[str]], cluster: str | None) -> None:
        """Slurm may requeue a job at once, so that only the state of its last node tells."""
        for number, state, nodes in rows.values():
            last = self.nodes.get(number)
            if state == "NODE_FAIL" and (nodes or last):
                self._failed_nodes.add(nodes or last)
            elif last and last != nodes:
                states = self._ask(["sinfo", f"--nodes={last}", "--format=%T"], cluster) or []
                if any(each.startswith(("down", "fail")) for each in states):
                    self._failed_nodes.add(last)
            self.nodes[number] = nodes

    def _ask(self, command: list[str], cluster: str | None) -> list[str] | None:
        command = [*command, "--noheader", *([f"--clusters={cluster}"] if cluster else [])]
        # A user's own defaults could hide jobs.
        plain = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SINFO_"))}
        try:
            answer = subprocess.check_output(command, env=plain, text=True, timeout=QUERY_SECONDS)
        except (OSError, subprocess.SubprocessError) as error:
            self.logger.warning(f"Slurm does not answer, and will be asked again: {error}")
            return None
        return answer.splitlines()

    def _state(self, submitted: Any, known: dict[str, str]) -> str:
        if submitted.external_jobid in known:
            return known[submitted.external_jobid]
        if self._proof(submitted.job).exists():
            return "COMPLETED"
        # A shared disk may show the proof late.
        waited = time.monotonic() - submitted.aux.setdefault("missed", time.monotonic())
        return FORGOTTEN if waited >= self.workflow.execution_settings.latency_wait else ""

    def _ended(self, submitted: Any, state: str, active_jobs: list[Any]) -> None:
        job, number = submitted.job, submitted.external_jobid
        for log in filter(os.path.isfile, job.log):
            _, wrong, remedy = Path(log).read_text("utf-8", "replace").partition(WRONG_BUILD)
            if wrong:
                self.cancel_jobs(active_jobs)
                raise WorkflowError(f"Error in Slurm job {number}: {wrong}{remedy}")
        advanced = _progress(job) - self.progress.get(job.jobid, set())
        if state == "PREEMPTED" or (state in INTERRUPTED and advanced):
            self.logger.info(
                f"The state of Slurm job {number} is {state}. It goes on in a new job."
            )
            self.run_job(job)  # this is no failure, so it uses up none of the retries
        else:
            message = f"The state of Slurm job {number} is {state}. "
            self.report_job_error(
                submitted, message, aux_logs=[str(submitted.aux["slurm_logfile"])]
            )


def _cluster(job: Any) -> str | None:
    return next(filter(None, map(job.resources.get, CLUSTER_RESOURCES)), None)


def _progress(job: Any) -> set[Any]:
    """The times of its checkpoints, and the outputs of those steps of a group that have ended."""
    outputs = list(map(Path, job.output))
    checkpoints = (file for output in outputs if (file := output.with_name(CHECKPOINT)).exists())
    return {*(file.stat().st_mtime_ns for file in checkpoints), *filter(Path.exists, outputs)}
