"""Adding the missing views of some images to a bank."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from startover.backbone.images import ImageFile
from startover.backbone.shards import locate, write_shard
from startover.progress import Progress

if TYPE_CHECKING:
    from startover.backbone.frozen import FrozenBlocks

SHARD_BYTES = 128 * 2**20  # a killed job loses one shard's work at most


def missing_views(bank: Path, counts: Mapping[ImageFile, int]) -> dict[ImageFile, list[int]]:
    """Which of each image's first `counts[image]` views the bank lacks."""
    absent = locate(bank, [file.hash for file in counts], max(counts.values(), default=1)).shard < 0
    missing = {
        file: np.flatnonzero(row[:count]).tolist()
        for (file, count), row in zip(counts.items(), absent, strict=True)
    }
    return {file: views for file, views in missing.items() if views}


def fill(bank: Path, missing: Mapping[ImageFile, list[int]], frozen: "FrozenBlocks") -> None:
    views = [(file.hash, view) for file, numbers in missing.items() for view in numbers]
    tokens, width = frozen.shape
    per_shard = frozen.batch * max(1, SHARD_BYTES // (2 * tokens * width * frozen.batch))
    normed = torch.empty((per_shard, tokens, width), dtype=torch.float16, device=frozen.device)
    cls = torch.empty((per_shard, width), device=frozen.device)
    passes = frozen.encode(missing.items())
    progress = Progress(len(views), "views")
    for start in range(0, len(views), per_shard):
        held = views[start : start + per_shard]
        for row in range(0, len(held), frozen.batch):
            batch = next(passes)
            rows = slice(row, row + len(batch.cls))
            normed[rows], cls[rows] = batch
            progress.advance(len(batch.cls))
        write_shard(bank, held, normed[: len(held)].cpu().numpy(), cls[: len(held)].cpu().numpy())
