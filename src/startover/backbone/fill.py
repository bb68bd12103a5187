"""Adding the missing views of some images to a bank."""

import shutil
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from startover.backbone.frozen import FrozenBlocks
from startover.backbone.images import ImageFile
from startover.backbone.packing import pack, unpack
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
    # Images with the centre crop alone come last, so that a training reads past none of them.
    wanted = sorted(missing.items(), key=lambda item: item[1] == [0])
    views = [(file.hash, view) for file, numbers in wanted for view in numbers]
    size = view_bytes(frozen.shape)
    _check_space(bank, len(views) * size)
    passes_per_shard = max(1, SHARD_BYTES // (size * frozen.batch))
    passes, progress = frozen.encode(wanted), Progress(len(views), "views")

    def compute(held: list[tuple[str, int]]) -> tuple[list[tuple[str, int]], np.ndarray]:
        packed = []
        for tokens in islice(passes, passes_per_shard):
            packed.append(pack(tokens))
            progress.advance(len(tokens.cls))
        shard = torch.cat(packed)
        if not unpack(shard).step.isfinite().all():
            raise UserError(
                f"The backbone's tokens are not finite on {frozen.device}. A GPU without bfloat16 "
                "computes in float16, which some models overflow: use a newer card, or device: cpu."
            )
        return held, shard.cpu().numpy()

    per_shard = passes_per_shard * frozen.batch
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
