"""Run one stage: python -m startover.stages STAGE --help

The options are the parameters of the stage's `run`. Paths and text are given as they are,
every other value as JSON. In place of a whole number may stand a JSON file that holds it under
the option's name.
"""

import argparse
import gc
import importlib
import inspect
import json
import os
import resource
import shlex
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from startover.errors import UserError
from startover.files import CHECKPOINT, read_json, sweep, write_json, writing
from startover.plan.code import code_digest
from startover.plan.step import OUTPUTS, RECORD, flag
from startover.progress import log, log_to

PARSERS: dict[Any, dict[str, Any]] = {
    Path: {"type": Path},
    Path | None: {"type": Path},
    list[Path]: {"type": Path, "nargs": "+"},
    list[Path] | None: {"type": Path, "nargs": "+"},
    str: {"type": str},
    str | None: {"type": str},
    int: {"type": lambda word: Path(word) if word.endswith(".json") else int(word)},
    Sequence[Any]: {"type": json.loads, "nargs": "+"},
}


def parse(stage: str, run: Callable[..., None], words: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(
        f"python -m startover.stages {stage}", description=sys.modules[run.__module__].__doc__
    )
    parser.add_argument("--code", help="stop unless the stage's code has this fingerprint")
    for name, parameter in inspect.signature(run).parameters.items():
        parsing = PARSERS.get(parameter.annotation, {"type": json.loads})
        required = parameter.default is parameter.empty
        parser.add_argument(flag(name), required=required, default=parameter.default, **parsing)
    return vars(parser.parse_args(words))


def perform(stage: str, run: Callable[..., None], arguments: dict[str, Any]) -> dict[str, Any]:
    """Run the stage. The result tells the plan, later, whether its files are whole and current."""
    out = arguments["out"]
    if arguments.pop("code") not in (None, code_digest(stage)):
        raise UserError("This stage's code has changed since the run was planned. Run again.")
    given = (value if isinstance(value, list) else [value] for value in arguments.values())
    records = {
        path.with_name(RECORD)
        for paths in given
        for path in paths
        if isinstance(path, Path) and path.suffix
    }
    used = sorted(read_json(path).get("run", "") for path in records if path.exists())
    for name, parameter in inspect.signature(run).parameters.items():
        if parameter.annotation is int and isinstance(arguments[name], Path):
            arguments[name] = read_json(arguments[name])[name]
    for folder in out, arguments.get("bank", out):
        sweep(folder)
    run(**arguments)
    sizes = {name: (out / name).stat().st_size for name in OUTPUTS[stage]}
    return {"run": uuid.uuid4().hex[:12], "used": used, "sizes": sizes}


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
    command, out = shlex.join([sys.executable, "-m", "startover.stages", *words]), arguments["out"]
    try:
        with writing(out / "log.txt"):
            out.mkdir(parents=True, exist_ok=True)
            (out / RECORD).unlink(missing_ok=True)
            (out / "log.txt").write_text(f"{command}\n", encoding="utf-8")
            log_to(out)
        proof = perform(stage, run, arguments)
        usage = {"seconds": time.monotonic() - started, "peak_memory_mb": peak_memory_mb()}
        write_json(out / RECORD, {"stage": stage, "command": command, **usage, **proof})
        (out / CHECKPOINT).unlink(missing_ok=True)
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
