"""Adding the missing views of some images to a bank."""

import shutil
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from startover.bank.frozen import FrozenBlocks
from startover.bank.packing import pack, unpack
from startover.bank.shards import locate, view_bytes, write_shard
from startover.bank.upgrade import convert_earlier_banks
from startover.bank.views import Cropper
from startover.errors import UserError
from startover.io.files import sweep, writing
from startover.io.images import ImageFile
from startover.runtime.devices import choose_device, prefetch
from startover.runtime.progress import NEWS, Progress, log

SHARD_BYTES, SHARD_VIEWS = 128 * 2**20, 4096  # a killed job loses only the shards in hand
WRITERS = {"cpu": 1, "cuda": 4}  # threads that write shards while the next one is computed


Wanted = Mapping[ImageFile, list[int]]  # the numbers of some views of each image


def complete(
    bank: Path, wanted: Wanted, backbone: str, vit: Path, cropper: dict[str, Any], device: str
) -> None:
    """Add those of the wanted views that the bank lacks."""
    sweep(bank)
    missing = missing_views(bank, wanted)
    if convert_earlier_banks(bank, backbone, cropper, missing):
        missing = missing_views(bank, wanted)
    new, total = (sum(map(len, each.values())) for each in (missing, wanted))
    log.log(NEWS, f"{new} of {total} views are new")
    if missing:
        fill(bank, missing, FrozenBlocks(vit, Cropper(**cropper), choose_device(device)))


def missing_views(bank: Path, wanted: Wanted) -> Wanted:
    most = 1 + max(map(max, wanted.values()), default=0)
    absent = locate(bank, [file.hash for file in wanted], most).shard < 0
    pairs = zip(wanted.items(), absent.tolist(), strict=True)
    missing = {file: [view for view in views if lacks[view]] for (file, views), lacks in pairs}
    return {file: views for file, views in missing.items() if views}


def fill(bank: Path, missing: Wanted, frozen: FrozenBlocks) -> None:
    wanted = missing.items()
    views = [(file.hash, view) for file, numbers in wanted for view in numbers]
    size = view_bytes(frozen.shape)
    _check_space(bank, len(views) * size)
    passes_per_shard = max(1, min(SHARD_BYTES // size, SHARD_VIEWS) // frozen.batch)
    passes, progress = frozen.encode(wanted), Progress(len(views), "views")

    def compute(held: list[tuple[str, int]]) -> tuple[Any, np.ndarray, np.ndarray]:
        packed, layers = [], []
        for tokens in islice(passes, passes_per_shard):
            packed.append(pack(tokens))
            layers.append(tokens.layers)
            progress.advance(len(tokens.cls))
        shard = torch.cat(packed)
        if not all(part.isfinite().all() for part in unpack(shard)[2:]):
            raise UserError(
                f"The backbone's tokens are not finite on {frozen.device}. A GPU without bfloat16 "
                "computes in float16, which some models overflow: use a newer card, or device: cpu."
            )
        return held, shard.cpu().numpy(), torch.cat(layers).cpu().numpy()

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
