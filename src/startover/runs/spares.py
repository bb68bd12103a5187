"""Second links to a finished step's files, which take no disk.

Snakemake deletes a job's outputs before it starts, and those of a whole group of jobs that fails.
The spares outlast that, until the run has ended well.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from startover.io.files import atomic
from startover.runs import records
from startover.runs.records import Record

RECORD = "record.json"


def _folder(log: Path) -> Path:
    return log.with_suffix(".spare")


def keep(record: Record) -> None:
    """A disk without links keeps none."""
    folder = _folder(record["log"])
    release(record["log"])
    if not all(record["files"].values()):  # an empty file stands for others, which may be gone
        return
    with suppress(OSError):
        folder.mkdir()
        for file in records.files(record):
            (folder / file.name).hardlink_to(file)
        records.save(record, folder / RECORD)


def find(log: Path) -> Record | None:
    """The record of the step's spare files, if they are whole."""
    folder = _folder(log)
    record = records.load(folder / RECORD)
    return record | {"log": log} if record and not records.damaged(record, folder) else None


def restore(record: Record, present: Record | None = None) -> None:
    """The files of the `present` record become the spares."""
    folder = _folder(record["log"])
    if present:
        shutil.rmtree(aside := folder.with_suffix(".aside"), ignore_errors=True)
        folder = folder.rename(aside)
        keep(present)
    record["log"].with_suffix(".json").unlink(missing_ok=True)  # it must not vouch for a mixture
    for file in records.files(record):
        with atomic(file) as temporary:
            temporary.hardlink_to(folder / file.name)
    if present:
        shutil.rmtree(folder)
    records.save({key: value for key, value in record.items() if key != "of_this_run"})


def release(log: Path) -> None:
    shutil.rmtree(_folder(log), ignore_errors=True)
