"""Run one stage: python -m startover.stages STAGE --help

The stage's options are the parameters of its `run`. Those that are not given are taken from
--settings and --context, which the rules fill in.
"""

import gc
import importlib
import inspect
import json
import os
import pkgutil
import resource
import shlex
import sys
import time
from collections.abc import Callable
from functools import partial, update_wrapper
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from startover.digests import code_digest
from startover.errors import UserError
from startover.io.files import CHECKPOINT, digest, read_json, sweep, write_json, writing
from startover.runs import records, spares
from startover.runtime.gpus import SUBMITTED
from startover.runtime.progress import log, log_to

STARTED = time.monotonic()
GROUPED = ("score", "select", "round", "adapt")
PLAIN: dict[str, Any] = {
    "default_parameter": Parameter(consume_multiple=True, negative=()),
    "version_flags": [],
}


def launch(
    stage: str,
    *options: Annotated[str, Parameter(allow_leading_hyphen=True)],
    out: Path | None = None,
    settings: str = "{}",
    context: str = "{}",
    estimate: Path | None = None,
    after: list[Path] | None = None,
) -> None:
    """`settings` decide the result, and are recorded; `context`, such as the device, does not.

    Settings that are `auto` are taken from the file `estimate`. The files `after` are inputs
    that the stage does not open.
    """
    decided, given = json.loads(settings), json.loads(context)
    run = _load(stage)
    names = inspect.signature(run).parameters
    defaults = {key: value for key, value in (given | decided).items() if key in names}
    found = read_json(estimate) if estimate else {}
    defaults |= {key: found[key] for key in found if defaults.get(key) == "auto"}
    typed = _parse(stage, run, defaults, [*options, *(["--out", str(out)] if out else [])])
    decided |= {key: value for key, value in typed.items() if key in decided}
    folder, code = typed["out"], code_digest(stage)
    log_file = _start(folder, given.get("step", stage), code)
    if given.get("code", code) != code:
        raise UserError("This stage's code has changed since the run was planned. Run again.")
    estimated = {key: found[key] for key in found if decided.get(key) == "auto"}
    files = [value for key, value in typed.items() if key != "out"] + [estimate, after]
    inputs = [f for each in files for f in _listed(each) if isinstance(f, Path)]
    record = {"stage": stage, "code": code, "settings": decided, "estimated": estimated}
    record["options"] = digest(options)
    if spare := _same_again(log_file, record, inputs):
        log.info("this step has been done with the same code, settings and inputs, and is kept")
        spares.restore(record := spare)
    else:
        record["notes"] = run(**defaults | typed)
        record |= {"seconds": time.monotonic() - STARTED, "peak_memory_mb": peak_memory_mb()}
    record.pop("of_this_run", None)
    record = records.write(log_file, record, inputs, [folder / n for n in given.get("makes", [])])
    if SUBMITTED in os.environ and stage in GROUPED:  # a later step of its group may fail
        spares.keep(record | {"of_this_run": True})
    (folder / CHECKPOINT).unlink(missing_ok=True)
    log.info(f"done in {time.monotonic() - STARTED:.1f} s")


def _same_again(
    log_file: Path, wanted: records.Record, inputs: list[Path]
) -> records.Record | None:
    """The record of a seed's spares, if its group is repeated or an input came out as before."""
    spare = spares.find(log_file)
    if not spare or not any(part.startswith("seed-") for part in log_file.parts):
        return None
    same = not records.why_outdated(spare, wanted["code"], wanted["settings"], map(str, inputs))
    renewed = any(made.get("time", 0) > spare["time"] for made in records.makers(inputs).values())
    typed_alike = spare.get("options") == wanted["options"]
    return spare if same and typed_alike and (renewed or spare.get("of_this_run")) else None


def _load(stage: str) -> Callable[..., Any]:
    gc.disable()  # importing torch makes a million objects and no garbage
    run = importlib.import_module(f"startover.stages.{stage}").run
    gc.freeze()
    gc.enable()
    return run


def _parse(stage: str, run: Any, defaults: dict[str, Any], words: list[str]) -> dict[str, Any]:
    command = update_wrapper(partial(run), run)
    command.__signature__ = inspect.signature(partial(run, **defaults))  # type: ignore[attr-defined]
    text = sys.modules[run.__module__].__doc__
    app = App(f"python -m startover.stages {stage}", help=text, default_command=command, **PLAIN)
    if "--help" in words:
        app.help_print([])
        sys.exit(0)
    return app.parse_args(words, print_error=True, exit_on_error=True)[1].kwargs


def _start(folder: Path, step: str, code: str) -> Path:
    """Open the step's log, which begins with its command, and mark the step as unfinished."""
    log_file = folder / records.LOGS / f"{step}.log"
    with writing(log_file):
        log_file.parent.mkdir(parents=True, exist_ok=True)
        command = shlex.join([sys.executable, "-m", "startover.stages", *sys.argv[1:]])
        log_file.write_text(f"{command}\n", encoding="utf-8")
        places = (part for part in folder.parts[2:] if part.startswith(("seed-", "round-")))
        log_to(log_file, " ".join([step, *places]))
    record = log_file.with_suffix(".json")
    if not record.exists() or code not in record.read_text("utf-8", "replace"):
        (folder / CHECKPOINT).unlink(missing_ok=True)  # other code wrote it
    write_json(record, {"code": code})
    sweep(folder)
    return log_file


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def peak_memory_mb() -> float:
    """Linux's rusage would count the parent that this process was forked from."""
    if sys.platform == "linux":
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main(words: list[str]) -> int:
    stages = [
        m.name for m in pkgutil.iter_modules([str(Path(__file__).parent)]) if m.name[0] != "_"
    ]
    if not words or words[0] not in stages:
        print(f"{__doc__}\nStages: {', '.join(stages)}", file=sys.stderr)
        return 2
    # An option is left without a value where a rule's input is empty.
    pairs = pairwise([*words, "--"])
    words = [w for w, later in pairs if w == "--help" or not w[:2] == later[:2] == "--"]
    try:
        App(default_command=launch, help_flags=[], result_action="return_none", **PLAIN)(words)
    except UserError as error:
        log.error(f"Error: {error}")
        return 1
    except Exception:
        log.exception("An unexpected error:")
        return 1
    return 0


if __name__ == "__main__":
    # Every file is closed and every line flushed; taking torch apart would cost a second.
    os._exit(main(sys.argv[1:]))
