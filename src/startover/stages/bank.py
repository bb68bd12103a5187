"""Run the frozen blocks on the views that the bank lacks, for one part of the images."""

from pathlib import Path
from typing import Any

from startover.bank.fill import complete
from startover.bank.shards import locate
from startover.io.images import files_of
from startover.io.tables import read_table


def run(
    *,
    out: Path,
    images: Path,
    vit: Path,
    bank: str,
    root: str,
    backbone_key: str,
    cropper: dict[str, Any],
    views: int | None = None,
    part: int,
    parts: int,
    device: str,
) -> dict[str, int]:
    """Without `views`, the centre crops; with it, the others. Returns the shards' sizes."""
    listed = read_table(images)  # in the order of their hashes, in which they are read again
    listed = listed.query("trained") if views else listed.drop_duplicates("hash")
    mine = listed.iloc[len(listed) * part // parts : len(listed) * (part + 1) // parts]
    numbers = list(range(1, views)) if views else [0]
    # Validation images come last, so that a training reads past none of them.
    files = files_of(mine.sort_values("trained", ascending=False, kind="stable"), root)
    complete(Path(bank), dict.fromkeys(files, numbers), backbone_key, vit, cropper, device)
    shards, places, _ = locate(Path(bank), mine["hash"].tolist(), views or 1)
    (out / "ready").touch()
    used = (shards[number].path for number in set(places[:, numbers].ravel().tolist()))
    return {path.name: path.stat().st_size for path in used}
