"""How much disk a bank will take, worked out before any work."""

import shutil
from pathlib import Path

import numpy as np

from startover.bank.shards import locate, view_bytes
from startover.datasets.survey import Dataset
from startover.errors import UserError
from startover.runs.facts import Facts


def check_room(facts: Facts, dataset: Dataset | None, crops: str, earlier: int) -> int:
    """The bytes that the bank lacks of these crops. `earlier` ones are promised to other jobs."""
    bank, views = Path(facts.bank).absolute(), facts.bank_views(crops)
    if views and dataset:
        images = dict(dataset.images(test=crops == "test"))
        others = dict(dataset.images()) if crops == "test" else {}
        absent = locate(bank, list(images), facts.views).shard < 0
        if crops == "other":
            views = int(absent[np.array(list(images.values())), 1:].sum())
        else:
            views = int(absent[np.array([image not in others for image in images]), 0].sum())
    needed = views * view_bytes(facts.traits)
    free = shutil.disk_usage(next(p for p in (bank, *bank.parents) if p.exists())).free - earlier
    plan = (
        f"The bank of '{facts.name}' needs {needed / 1e9:,.2f} GB more for the {crops} crops, and "
        f"{free / 1e9:,.2f} GB are free for that in {bank.parent}."
    )
    if needed > free:
        raise UserError(
            f"{plan} Choose one of these:\n"
            "  fewer views, such as --config views=4\n"
            "  a scratch directory with more room: --config bank_dir=DIR\n"
            "  views: live, which needs no disk and is much slower"
        )
    return needed
