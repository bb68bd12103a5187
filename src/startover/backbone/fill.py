"""Adding the missing views of some images to a bank."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from startover.backbone.frozen import FrozenBlocks
from startover.backbone.images import ImageFile
from startover.backbone.shards import locate, view_bytes, write_shard
from startover.devices import prefetch
from startover.errors import UserError
from startover.files import writing
from startover.progress import Progress

SHARD_BYTES = 128 * 2**20  # a killed job loses only the shards in hand
WRITERS = {"cpu": 1, "cuda": 4}  # threads that write shards while the next one is computed


def missing_views(bank: Path, counts: Mapping[ImageFile, int]) -> dict[ImageFile, list[int]]:
    """Which of each image's first `counts[image]` views the bank lacks."""
    absent = locate(bank, [file.hash for file in counts], max(counts.values(), default=1)).shard < 0
    missing = {
        file: np.flatnonzero(row[:count]).tolist()
        for (file, count), row in zip(counts.items(), absent, strict=True)
    }
    return {file: views for file, views in missing.items() if views}


def fill(bank: Path, missing: Mapping[ImageFile, list[int]], frozen: FrozenBlocks) -> None:
    views = [(file.hash, view) for file, numbers in missing.items() for view in numbers]
    tokens, width = frozen.shape
    size = view_bytes(frozen.shape)
    _check_space(bank, len(views) * size)
    per_shard = frozen.batch * max(1, SHARD_BYTES // (size * frozen.batch))
    passes, progress = frozen.encode(missing.items()), Progress(len(views), "views")

    def compute(
        held: list[tuple[str, int]],
    ) -> tuple[list[tuple[str, int]], np.ndarray, np.ndarray]:
        normed = torch.empty((len(held), tokens, width), dtype=torch.float16, device=frozen.device)
        cls = torch.empty((len(held), width), device=frozen.device)
        for row in range(0, len(held), frozen.batch):
            rows = slice(row, row + frozen.batch)
            normed[rows], cls[rows] = next(passes)
            progress.advance(len(held[rows]))
        return held, normed.cpu().numpy(), cls.cpu().numpy()

    shards = (compute(views[at : at + per_shard]) for at in range(0, len(views), per_shard))
    list(prefetch(lambda shard: write_shard(bank, *shard), shards, WRITERS[frozen.device.type]))


def _check_space(bank: Path, needed: int) -> None:
    with writing(bank):
        bank.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(bank).free
    if needed > free:
        raise UserError(
            f"The bank {bank} needs {needed / 1e9:.1f} GB more, but {free / 1e9:.1f} GB are free. "
            "Lower views, set bank_dir to a larger disk, or set views: live."
        )
