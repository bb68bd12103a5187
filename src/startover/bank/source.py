"""Opening the source of views that a stage was given, for some rows of labels.parquet.

`source` holds `bank`, `views` and `window_gb`, or else `vit`, `cropper` and `root`.
"""

from pathlib import Path
from typing import Any

import pandas as pd
import torch

from startover.bank.disk import DiskBank
from startover.bank.frozen import FrozenBlocks
from startover.bank.live import LiveViews
from startover.bank.views import Cropper, Source
from startover.bank.window import Window, usual_gigabytes
from startover.io.images import files_of


def open_once(
    source: dict[str, Any], rows: pd.DataFrame, device: torch.device, views: int | list[int]
) -> Source:
    """For one pass over each image's first `views` views."""
    if "bank" in source:
        return DiskBank(Path(source["bank"]), rows["hash"].tolist(), views, device)
    frozen = FrozenBlocks(Path(source["vit"]), Cropper(**source["cropper"]), device)
    return LiveViews(frozen, files_of(rows, source["root"]))


def open_repeatedly(
    source: dict[str, Any], rows: pd.DataFrame, device: torch.device, epochs: int = 1
) -> Source:
    """For a training, which comes back to each view many times."""
    opened = open_once(source, rows, device, source.get("views", 0))
    if not isinstance(opened, DiskBank):
        return opened
    asked = source["window_gb"]
    return Window(opened, usual_gigabytes(device) if asked == "auto" else asked, epochs)
