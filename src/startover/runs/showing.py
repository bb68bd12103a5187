"""The stored files that a dataset's folder shows, and the list that it keeps of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from startover.errors import UserError
from startover.io.files import duplicate, read_json, same_content, write_json, writing
from startover.runs import places, records
from startover.runs.paths import ALL_SEEDS, RESULTS, STEPS
from startover.runs.provenance import accepted_behind
from startover.runtime.locks import waiting_for

# `shown` gives each shown path's stored one, `hidden` lists the paths that other settings showed,
# and `axes` has the configured settings under which they are shown.
Ledger = dict[str, Any]


def store(dataset: str) -> Path:
    return Path(RESULTS, dataset, STEPS)


def read_ledger(dataset: str) -> Ledger:
    with suppress(UserError):
        return read_json(store(dataset) / "shown.json")
    return {"shown": {}, "hidden": [], "axes": None}


@contextmanager
def changing_ledger(dataset: str) -> Iterator[Ledger]:
    with writing(store(dataset)):
        store(dataset).mkdir(parents=True, exist_ok=True)
    with waiting_for(store(dataset) / "shown.lock"):
        yield (ledger := read_ledger(dataset))
        write_json(store(dataset) / "shown.json", ledger)


def is_copy(path: str) -> bool:
    """The files of all seeds together are copies, which users may take away. Others are links."""
    return f"/{ALL_SEEDS}/" in places.parse(path).plain


def is_linked(path: str, original: str) -> bool:
    return os.path.islink(path) and os.readlink(path) == _relative(original, path)


def shows(path: str, original: str) -> bool:
    if os.path.islink(path):
        return is_linked(path, original) and not is_copy(path)
    return same_content(Path(original), Path(path))


def show(path: str, original: str) -> None:
    if not is_copy(path):
        with suppress(OSError):  # a disk without links gets a copy
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).unlink(missing_ok=True)
            return Path(path).symlink_to(_relative(original, path))
    duplicate(Path(original), Path(path))


def remove(path: str) -> None:
    """With the folders that are then empty."""
    Path(path).unlink(missing_ok=True)
    with suppress(OSError):
        os.removedirs(Path(path).parent)


def _relative(original: str, path: str) -> str:
    return os.path.relpath(original, os.path.dirname(path))


def note_accepted(dataset: str) -> None:
    """Let every acc.json say which of its steps `--touch` has accepted."""
    shown = read_ledger(dataset)["shown"]
    for file in store(dataset).rglob(f"{ALL_SEEDS}/acc.json"):
        report, record = read_json(file), records.maker(file)
        if record and report.get("accepted", []) != (accepted := accepted_behind([file])):
            write_json(file, report | {"accepted": accepted})
            records.save(record | {"files": {file.name: file.stat().st_size}})
            records.set_times([file], record["time"])
            for path in (path for path in shown if shown[path] == str(file)):
                duplicate(file, Path(path))
