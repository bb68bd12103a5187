"""How much disk a bank will take, worked out before any work."""

import re
import shutil
from pathlib import Path

import numpy as np

from startover.backbone.shards import locate, view_bytes
from startover.datasets.survey import Dataset
from startover.errors import UserError
from startover.runs.facts import Facts
from startover.runtime.progress import log

# Read from the name, because asking timm would cost every plan seconds.
WIDTHS = {"tiny": 192, "small": 384, "base": 768, "large": 1024, "giant": 1536}
NAME = re.compile(rf"vit_({'|'.join(WIDTHS)})_patch(\d+)(?:_reg(\d+))?")


def view_shape(backbone: str, image_size: int) -> tuple[int, int] | None:
    """The tokens of a view and their width; None for a name that does not tell."""
    if not (found := NAME.match(backbone)):
        return None
    return (image_size // int(found[2])) ** 2 + 1 + int(found[3] or 0), WIDTHS[found[1]]


def check_room(facts: Facts, dataset: Dataset, crops: str, earlier: int) -> int:
    """The bytes that the bank lacks of these crops. `earlier` ones are promised to other jobs."""
    if not facts.bank_jobs(crops) or not (shape := view_shape(facts.backbone, facts.image_size)):
        return 0
    hashes, trained = zip(*dataset.images(), strict=True)
    bank = Path(facts.bank).absolute()
    absent = locate(bank, hashes, facts.views).shard < 0
    lacking = absent[:, 0] if crops == "centre" else absent[np.array(trained), 1:]
    needed = int(lacking.sum()) * view_bytes(shape)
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
    if needed:
        log.info(plan)
    return needed
