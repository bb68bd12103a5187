"""Run the frozen blocks on the views that the bank lacks, for one part of the images."""

from pathlib import Path
from typing import Any

from startover.backbone.fill import fill, missing_views
from startover.backbone.frozen import FrozenBlocks
from startover.backbone.images import ImageFile
from startover.backbone.shards import locate
from startover.backbone.upgrade import convert_earlier_banks
from startover.backbone.views import Cropper
from startover.devices import choose_device
from startover.files import write_json
from startover.progress import log
from startover.tables import read_table


def run(
    *,
    out: Path,
    images: Path,
    vit: Path,
    bank: Path,
    backbone: str,
    views: int,
    cropper: dict[str, Any],
    part: int,
    parts: int,
    device: str,
) -> None:
    listed = read_table(images)  # in the order of their hashes, in which they are read again
    mine = listed.iloc[len(listed) * part // parts : len(listed) * (part + 1) // parts]
    files = map(ImageFile, mine["hash"], mine["path"])
    # Validation needs the centre crop alone.
    counts = dict(zip(files, (views if trained else 1 for trained in mine["trained"]), strict=True))
    convert_earlier_banks(bank, backbone, cropper, missing_views(bank, counts))
    missing = missing_views(bank, counts)
    log.info(f"{sum(map(len, missing.values()))} of {sum(counts.values())} views are new")
    if missing:
        fill(bank, missing, FrozenBlocks(vit, Cropper(**cropper), choose_device(device)))
    shards = locate(bank, mine["hash"].tolist(), views).shards
    write_json(
        out / "shards.json", {"shards": {s.path.name: s.path.stat().st_size for s in shards}}
    )
