"""Run one stage: python -m startover.stages STAGE --help

The options are the parameters of the stage's `run`. Paths and text are given as they are,
every other value as JSON.
"""

import argparse
import gc
import importlib
import inspect
import json
import logging
import os
import resource
import shlex
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from startover.errors import UserError
from startover.files import write_json
from startover.plan.code import code_digest
from startover.plan.step import OUTPUTS, RECORD, flag
from startover.progress import log

PARSERS: dict[Any, dict[str, Any]] = {
    Path: {"type": Path},
    Path | None: {"type": Path},
    list[Path]: {"type": Path, "nargs": "+"},
    str: {"type": str},
    Sequence[Any]: {"type": json.loads, "nargs": "+"},
}


def parse(stage: str, run: Callable[..., None], words: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(
        f"python -m startover.stages {stage}", description=sys.modules[run.__module__].__doc__
    )
    parser.add_argument("--code", help="stop unless the stage's code has this fingerprint")
    for name, parameter in inspect.signature(run).parameters.items():
        parsing = PARSERS.get(parameter.annotation, {"type": json.loads})
        parser.add_argument(flag(name), required=parameter.default is parameter.empty, **parsing)
    return vars(parser.parse_args(words))


def start_log(stage: str, out: Path, command: str) -> None:
    """Log to the terminal and to log.txt, which begins with the command."""
    out.mkdir(parents=True, exist_ok=True)
    (out / "log.txt").write_text(f"{command}\n", encoding="utf-8")
    name = " ".join(
        [stage, *(part for part in out.parts[-3:-1] if part.startswith(("seed-", "round-")))]
    )
    for handler in logging.StreamHandler(), logging.FileHandler(out / "log.txt", encoding="utf-8"):
        handler.setFormatter(logging.Formatter(f"%(asctime)s {name}: %(message)s", "%H:%M:%S"))
        log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False


def peak_memory_mb() -> float:
    """Linux's rusage would count the parent that this process was forked from."""
    if sys.platform == "linux":
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main(words: list[str]) -> int:
    started = time.monotonic()
    if not words or words[0] not in OUTPUTS:
        print(f"{__doc__}\nStages: {', '.join(OUTPUTS)}", file=sys.stderr)
        return 2
    stage = words[0]
    gc.disable()  # importing torch makes a million objects and no garbage
    run = importlib.import_module(f"startover.stages.{stage}").run
    gc.freeze()
    gc.enable()
    arguments = parse(stage, run, words[1:])
    command = shlex.join([sys.executable, "-m", "startover.stages", *words])
    start_log(stage, arguments["out"], command)
    try:
        if arguments.pop("code") not in (None, code_digest(stage)):
            raise UserError("This stage's code has changed since the run was planned. Run again.")
        run(**arguments)
        usage = {"seconds": time.monotonic() - started, "peak_memory_mb": peak_memory_mb()}
        write_json(arguments["out"] / RECORD, {"stage": stage, "command": command, **usage})
    except UserError as error:
        log.error(f"Error: {error}")
        return 1
    except Exception:
        log.exception("An unexpected error:")
        return 1
    log.info(f"done in {usage['seconds']:.1f} s")
    return 0


if __name__ == "__main__":
    # Every file is closed and every line flushed; taking torch apart would cost a second.
    os._exit(main(sys.argv[1:]))
