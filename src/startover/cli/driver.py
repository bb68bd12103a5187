"""Running the workflow, and showing of its output only what a user needs."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from startover.errors import UserError
from startover.files import try_lock, writing
from startover.home import HOME

STAGE_LINE = re.compile(r"\d\d:\d\d:\d\d (\w+)[^:]*?(?:round-(\d+))?: (.*)")
ACTIVITIES = {
    "backbone": "fetching the pretrained model",
    "bank": "looking at the images",
    "count": "counting the classes",
    "adapt": "training, round {}",
    "baseline": "training",
    "round": "selecting, round {}",
    "retrain": "starting over with the selection",
}
NEWS = re.compile("epochs|views|about|resuming|downloaded")  # of the lines worth showing
LOG, LOCK = ".snakemake/run.log", ".snakemake/run.lock"


class Driver:
    def __init__(self, folder: Path, configfile: Path, cores: int, lock: int) -> None:
        self.folder, self.lock = folder, lock
        self.options = ["-s", HOME / "Snakefile", "-d", folder, "--configfile", configfile]
        self.options += ["--cores", str(cores), "--nolock", "--nocolor"]

    def make(self, *targets: str, config: str | None = None) -> None:
        more = ["--config", config] if config else []
        command = [sys.executable, "-m", "snakemake", *targets, *map(str, self.options), *more]
        errors: list[str] = []
        with (
            writing(self.folder / LOG),
            (self.folder / LOG).open("a", encoding="utf-8") as record,
            # The child keeps the lock, in case it outlives us.
            subprocess.Popen(
                command,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                pass_fds=[self.lock],
            ) as run,
        ):
            try:
                for line in run.stdout or ():
                    record.write(line)
                    _show(line.rstrip(), errors)
            except KeyboardInterrupt:
                run.send_signal(signal.SIGINT)
                run.communicate()
                raise
        if run.returncode:
            cause = "\n".join(errors[:1]) or "The workflow stopped."
            raise UserError(f"{cause}\nFinished work is kept. The full log is {self.folder / LOG}.")


def _show(line: str, errors: list[str]) -> None:
    """Print a step's progress; gather the errors, each with its indented lines."""
    stage = STAGE_LINE.fullmatch(line)
    text = stage[3] if stage else line
    if text.startswith("Error: "):
        errors.append(text.removeprefix("Error: "))
    elif errors and re.match(r"  \S|Run again", line):
        errors[-1] += f"\n{line}"
    elif stage and stage[1] in ACTIVITIES and NEWS.search(text):
        print(f"  {ACTIVITIES[stage[1]].format(stage[2])}: {text}", flush=True)


@contextmanager
def driving(folder: Path, configfile: Path, cores: int | None) -> Iterator[Driver]:
    """One run at a time in a folder. Unlike Snakemake's lock, this one ends with its process."""
    with writing(folder):
        (folder / LOG).parent.mkdir(parents=True, exist_ok=True)
        lock = (folder / LOCK).open("a")
    with lock:
        if not try_lock(lock):
            raise UserError(f"Another run is at work in {folder}. Wait for it, or stop it.")
        yield Driver(folder, configfile, cores or available_cores(), lock.fileno())


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
