"""Running the workflow, and showing the events of its steps."""

import json
import logging
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from startover.cli.display import Display
from startover.cli.warm import warm_process
from startover.errors import UserError
from startover.io.files import writing
from startover.runs.installation import WORKFLOW_ROOT
from startover.runtime.locks import try_lock
from startover.runtime.progress import EVENTS

LOG, LOCK, EVENT_FILE = (f".snakemake/run.{kind}" for kind in ("log", "lock", "events"))
SECONDS_BETWEEN_LOOKS = 0.05


class Driver:
    def __init__(self, folder: Path, configfile: Path, cores: int, stack: ExitStack) -> None:
        self.folder, self.stack = folder, stack
        self.options = ["-s", WORKFLOW_ROOT / "Snakefile", "-d", folder, "--configfile", configfile]
        self.options += ["--cores", str(cores), "--nolock", "--nocolor", "--ignore-incomplete"]
        self.options += ["--scheduler", "greedy"]  # the other starts a solver for each job

    @cached_property
    def environment(self) -> dict[str, str]:
        """Its first use starts the process that runs the steps."""
        own = dict(os.environ) | {EVENTS: str(self.folder / EVENT_FILE)}
        output = self.stack.enter_context((self.folder / LOG).open("ab"))
        return own | self.stack.enter_context(warm_process(output, own))

    def make(self, *targets: str) -> None:
        command = [sys.executable, "-P", "-m", "startover.cli.tethered", *targets]
        errors = []
        with (
            writing(self.folder / LOG),
            (self.folder / LOG).open("ab") as output,
            (self.folder / EVENT_FILE).open("w+b") as events,
            Display(sys.stdout) as display,
            subprocess.Popen(
                [*command, *map(str, self.options)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=self.environment,
            ) as run,
        ):
            for event in _follow(events, run):
                if event["level"] >= logging.ERROR:
                    errors.append(event["text"].removeprefix("Error: "))
                elif event["step"]:  # what planning has to say, the command has said already
                    display.show(event)
        if run.returncode:
            cause = errors[0] if errors else "The workflow stopped."
            raise UserError(f"{cause}\nFinished work is kept. The full log is {self.folder / LOG}.")


def _caches(folder: Path) -> dict[str, str]:
    """Snakemake and the download need a cache. With a read-only home, it lies in the folder."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    if os.access(next(each for each in (usual, *usual.parents) if each.exists()), os.W_OK):
        return {}
    return {"XDG_CACHE_HOME": str(folder / ".snakemake/cache")}


def _follow(events: IO[bytes], run: subprocess.Popen[bytes]) -> Iterator[dict[str, Any]]:
    rest, running = b"", True
    while running:
        time.sleep(SECONDS_BETWEEN_LOOKS)
        running = run.poll() is None
        *lines, rest = (rest + events.read()).split(b"\n")
        yield from map(json.loads, lines)


@contextmanager
def only_run_in(folder: Path) -> Iterator[None]:
    """Unlike Snakemake's lock, this one ends with its process."""
    with writing(folder):
        (folder / LOCK).parent.mkdir(parents=True, exist_ok=True)
        lock = try_lock(folder / LOCK)
    if not lock:
        raise UserError(f"Another run is at work in {folder}. Wait for it, or stop it.")
    try:
        yield
    finally:
        lock.release()


@contextmanager
def driving(folder: Path, configfile: Path, cores: int | None) -> Iterator[Driver]:
    with only_run_in(folder), ExitStack() as stack:
        os.environ.update(_caches(folder))
        with writing(folder / LOG):
            (folder / LOG).write_bytes(b"")
        yield Driver(folder, configfile, cores or available_cores(), stack)


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
