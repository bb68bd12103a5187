"""How much disk a bank will take, worked out before any work."""

import re
import shutil
from pathlib import Path

import numpy as np

from startover.backbone.shards import locate, view_bytes
from startover.datasets.survey import Dataset
from startover.errors import UserError
from startover.plan.data import Data

# Read from the name, because asking timm would cost every plan seconds.
WIDTHS = {"tiny": 192, "small": 384, "base": 768, "large": 1024, "giant": 1536}
NAME = re.compile(rf"vit_({'|'.join(WIDTHS)})_patch(\d+)(?:_reg(\d+))?")


def view_shape(backbone: str, image_size: int) -> tuple[int, int] | None:
    """The tokens of a view and their width; None for a name that does not tell."""
    if not (found := NAME.match(backbone)):
        return None
    return (image_size // int(found[2])) ** 2 + 1 + int(found[3] or 0), WIDTHS[found[1]]


def bytes_to_add(data: Data, dataset: Dataset) -> int | None:
    """The size of the views that the dataset's bank lacks."""
    if not (shape := view_shape(data.settings.backbone, data.settings.image_size)):
        return None
    hashes, trained = zip(*dataset.images(), strict=True)
    absent = locate(Path(data.bank), hashes, int(data.views)).shard < 0
    return int(absent[:, 0].sum() + absent[np.array(trained), 1:].sum()) * view_bytes(shape)


def check_room(data: Data, needed: int, earlier: int) -> str:
    """Say what the bank needs. `earlier` bytes are promised to this run's other datasets."""
    bank = Path(data.bank).absolute()
    free = shutil.disk_usage(next(p for p in (bank, *bank.parents) if p.exists())).free - earlier
    others = " after the other datasets" * bool(earlier)
    plan = (
        f"The bank of '{data.name}' needs {needed / 1e9:,.2f} GB more for {data.views} views, and "
        f"{free / 1e9:,.2f} GB are free{others} in {bank.parent}."
    )
    if needed > free:
        raise UserError(
            f"{plan} Choose one of these:\n"
            "  fewer views, such as --config views=4\n"
            "  a scratch directory with more room: --config bank_dir=DIR\n"
            "  views: live, which needs no disk and is much slower"
        )
    return plan
