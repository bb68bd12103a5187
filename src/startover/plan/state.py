"""What of a plan is already on disk."""

import filecmp
import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from startover.errors import UserError
from startover.files import read_json
from startover.plan.step import SUPPLIES, File, Step, lineage


def complete(step: Step) -> bool:
    return all(map(os.path.exists, step.outputs))


@cache
def finished(step: Step) -> bool:
    """Whether the step was complete when the run began, with all before it but the supplies."""
    before = (file.step for file in step.needs() if file.step.stage not in SUPPLIES)
    return complete(step) and all(map(finished, before))


def required(step: Step) -> list[File]:
    """The files that must exist before the step. A finished one needs no supply made again."""
    return [file for file in step.needs() if not finished(step) or complete(file.step)]


def gaps(*steps: Step) -> list[str]:
    """The outputs of earlier steps that were deleted after a later step had used them."""
    used = (file.step for step in lineage(*steps) if complete(step) for file in step.needs())
    earlier = (step for step in (*steps, *used) if step in steps or step.stage not in SUPPLIES)
    return sorted({path for step in earlier for path in step.outputs if not os.path.exists(path)})


def outdated(published: Mapping[str, File | None]) -> bool:
    """Whether a fixed path shows anything but the configured result."""
    return not all(
        _same(path, str(source)) if source else not os.path.exists(path)
        for path, source in published.items()
    )


def _same(first: str, second: str) -> bool:
    both = os.path.exists(first) and os.path.exists(second)
    return both and filecmp.cmp(first, second, shallow=False)


def drop_broken_receipt(part: Step, bank: str) -> None:
    """A bank job's receipt lists its shards. If one is gone or cut short, the job is not done."""
    receipt = Path(str(part["shards.json"]))
    try:
        sizes = read_json(receipt)["shards"]
        whole = all(os.path.getsize(f"{bank}/{name}") == size for name, size in sizes.items())
    except (UserError, OSError):
        whole = False
    if not whole:
        receipt.unlink(missing_ok=True)
