"""The record that each step leaves beside its log: what decided it, and which files it made.

Snakemake alone cannot tell that code under src/ or an image has changed, and without .snakemake/
it cannot tell that a setting has. The records can.
"""

import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from startover.errors import UserError
from startover.io.files import digest, file_hash, read_json, write_json

LOGS = "logs"
OTHER_INPUTS = "its inputs changed"
COARSEST_CLOCK = 2  # seconds, of a file system
DATA_PARTS = ("images", "tests", "labels", "truth")
Record = dict[str, Any]


def load(path: Path) -> Record | None:
    """The record of a step that has ended well. `path` is that of its record or of its log."""
    with suppress(UserError):
        record = read_json(path.with_suffix(".json"))
        return record | {"log": path.with_suffix(".log")} if "files" in record else None
    return None


def maker(file: Path) -> Record | None:
    """The record of the step that made this file."""
    found = filter(None, map(load, (file.parent / LOGS).glob("*.json")))
    return max((r for r in found if file.name in r["files"]), key=lambda r: r["time"], default=None)


def makers(inputs: Iterable[Path | str]) -> dict[str, Record]:
    return {str(file): maker(Path(file)) or {} for file in inputs}


def write(log: Path, record: Record, inputs: Iterable[Path], outputs: Iterable[Path]) -> Record:
    """`record` holds the stage's `code` and `settings`, and whatever else is to be kept."""
    before = makers(inputs)
    record = record | {
        "log": log,
        "inputs": {file: made.get("id") for file, made in before.items()},
    }
    record["data"] = data_behind([*before.values(), record["settings"]])
    record["files"] = {file.name: file.stat().st_size for file in outputs}
    # Other code that makes the same files changes nothing for the later steps. An empty file marks
    # what is stored elsewhere, and stands for that by what it was made from.
    contents = [file_hash(str(f)) if f.stat().st_size else record["inputs"] for f in outputs]
    record["id"] = digest([record["settings"], contents])
    # Later than every input, whatever the clocks of other machines say.
    record["time"] = max(time.time(), *(made.get("time", 0) + 0.01 for made in before.values()), 0)
    save(record)
    return record


def data_behind(sources: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """The fingerprints of the images and labels in these records or settings."""
    found = {part: value for each in sources for part, value in each.get("data", {}).items()}
    return {part: found[part] for part in DATA_PARTS if part in found}


def save(record: Record, path: Path | None = None) -> None:
    path = path or record["log"].with_suffix(".json")
    write_json(path, {key: value for key, value in record.items() if key != "log"})
    set_times([path], record["time"])


def why_outdated(
    record: Record, code: str, settings: Mapping[str, Any], inputs: Iterable[str]
) -> str | None:
    """Why the recorded step is not the one that is wanted now. None if it is."""
    for name in sorted(settings.keys() | record["settings"].keys()):
        before, now = record["settings"].get(name), settings.get(name)
        if before != now:
            nested = isinstance(before, dict | list)
            return f"the {name} changed" if nested else f"{name} was {before}, and is now {now}"
    if record["code"] != code:
        return "its code changed"
    if record["inputs"] != {file: made.get("id") for file, made in makers(inputs).items()}:
        return OTHER_INPUTS
    return None


def damaged(record: Record, folder: Path | None = None) -> str | None:
    """Which of the step's files is not whole, at its place or in `folder`."""
    for name, size in record["files"].items():
        file = (folder or record["log"].parents[1]) / name
        # An empty file only marks something as ready, and may come and go with it.
        if size and (not file.exists() or file.stat().st_size != size):
            return f"{file} is missing or not whole"
    return None


def files(record: Record) -> list[Path]:
    return [record["log"].parents[1] / name for name in record["files"]]


def restore_times(record: Record) -> None:
    """Copying a folder shuffles its files' times, which Snakemake would take for changes."""
    own = record["log"].with_suffix(".json")
    if abs(own.stat().st_mtime - record["time"]) > 0.001:
        set_times([*files(record), own], record["time"])


def make_older(paths: Iterable[Path], than: Path) -> None:
    """A file from a machine whose clock runs ahead would otherwise never seem outdated."""
    limit = than.stat().st_mtime - COARSEST_CLOCK
    set_times(
        [path for path in paths if os.path.lexists(path) and path.lstat().st_mtime > limit], limit
    )


def mark_if_whole(ready: Path, bank: Path) -> None:
    """Let a bank job's output exist just while all its shards do.

    To Snakemake a deleted bank is then a missing file, which it makes only when a job needs it.
    """
    if record := maker(ready):
        shards = ((bank / name, size) for name, size in record["notes"].items())
        if not all(path.exists() and path.stat().st_size == size for path, size in shards):
            ready.unlink(missing_ok=True)
        elif not ready.exists():
            ready.touch()
            set_times([ready], record["time"])


def set_times(paths: Iterable[Path], seconds: float) -> None:
    for path in paths:
        with suppress(OSError):
            os.utime(path, (seconds, seconds), follow_symlinks=False)


def history(inputs: Iterable[Path]) -> list[Record]:
    """The records of all steps that led to these files, each once, the earliest first."""
    seen: set[Path] = set()
    found: dict[Path, Record] = {}

    def visit(file: Path) -> None:
        if file not in seen and (record := maker(file)):
            seen.add(file)
            for earlier in record["inputs"]:
                visit(Path(earlier))
            found[record["log"]] = record

    for file in inputs:
        visit(file)
    return list(found.values())
