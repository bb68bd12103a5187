"""Opening the source of views that a stage was given."""

from pathlib import Path
from typing import Any

import pandas as pd
import torch

from startover.backbone.bank import DiskBank, resident_if_it_fits
from startover.backbone.images import ImageFile
from startover.backbone.views import Cropper, Source


def open_source(
    source: dict[str, Any], rows: pd.DataFrame, device: torch.device, *, first: int | None = None
) -> Source:
    """Views of these manifest rows: all, for training, or only the `first` few.

    `source` holds `bank` and `views`, or `vit` and `cropper`.
    """
    if "bank" in source:
        views = first or source["views"]
        disk = DiskBank(Path(source["bank"]), rows["hash"].tolist(), views, device)
        return disk if first else resident_if_it_fits(disk)
    # Importing timm takes seconds, which a job that reads the bank is spared.
    from startover.backbone.frozen import FrozenBlocks
    from startover.backbone.live import LiveViews

    frozen = FrozenBlocks(Path(source["vit"]), Cropper(**source["cropper"]), device)
    return LiveViews(frozen, list(map(ImageFile, rows["hash"], rows["path"])))
