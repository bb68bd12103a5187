"""What of a plan is already on disk. File times play no part, so results can be copied."""

import filecmp
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from startover.errors import UserError
from startover.files import read_json
from startover.plan.step import SUPPLIES, File, Step


@cache
def _record(step: Step) -> dict[str, Any] | None:
    """The step's record, if it had one when the run began and every file in it was whole."""
    try:
        record = read_json(Path(step.record))
        sizes = {f"{step.folder}/{name}": size for name, size in record["sizes"].items()}
        if step.stage == "bank":
            shards = read_json(Path(str(step["shards.json"])))["shards"]
            sizes |= {f"{step.context['bank']}/{name}": size for name, size in shards.items()}
        whole = all(os.path.getsize(path) == size for path, size in sizes.items())
    except (UserError, OSError, KeyError):
        return None
    return record if whole else None


@cache
def finished(step: Step) -> bool:
    """Whether the step is whole, and was made from the earlier steps' present files."""
    record = _record(step)
    before = {file.step for file in step.needs() if file.step.stage not in SUPPLIES}
    return bool(record and all(finished(e) and _run(e) in record["used"] for e in before))


def _run(step: Step) -> str:
    return (_record(step) or {})["run"]


def required(step: Step) -> list[File]:
    """The files that must exist before the step. A finished one needs no supply made again."""
    return [file for file in step.needs() if not finished(step) or finished(file.step)]


def outdated(published: Mapping[str, File | None]) -> bool:
    """Whether a fixed path shows anything but the configured result, or will once that is made."""
    return not all(
        finished(source.step) and _same(path, str(source)) if source else not os.path.exists(path)
        for path, source in published.items()
    )


def _same(first: str, second: str) -> bool:
    return os.path.exists(first) and filecmp.cmp(first, second, shallow=False)
