"""Taking over the views of a bank of version 1, whose tokens are in float16."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from startover.backbone.tokens import unrounded
from startover.bank.packing import pack
from startover.bank.shards import EARLIER_CODES, SUFFIX, bank_name, write_shard
from startover.errors import UserError
from startover.io.images import ImageFile, is_plain
from startover.io.tensors import read_about, read_tensors
from startover.runtime.progress import log


def convert_earlier_banks(
    bank: Path, backbone: str, cropper: dict[str, Any], missing: Mapping[ImageFile, list[int]]
) -> bool:
    """Add to `bank` those missing views that an earlier bank beside it holds. That one stays.

    Returns whether there is an earlier bank.
    """
    folders = [bank.with_name(bank_name(backbone, cropper, code)) for code in EARLIER_CODES]
    if not any(map(Path.exists, folders)):
        return False
    # That bank ignored colour profiles, and lost the contrast of scientific images.
    alike = (file for file in missing if not cropper["upright"] or is_plain(file.path))
    wanted = {(file.hash, view) for file in alike for view in missing[file]}
    for path in (path for folder in folders for path in sorted(folder.glob(f"*{SUFFIX}"))):
        try:
            listed = enumerate(map(tuple, read_about(path)["views"]))
            rows = {view: row for row, view in listed if view in wanted}
            stored = read_tensors(path) if rows else {}
        except UserError as error:
            log.warning(f"Ignoring the damaged shard {path}: {error.__cause__}")
            continue
        if rows:
            parts = (torch.from_numpy(stored[n][list(rows.values())]) for n in ("normed", "cls"))
            write_shard(bank, list(rows), pack(unrounded(*parts)).numpy())
            wanted -= rows.keys()
    return True
