"""Extract a model's features of every image's centre crop."""

from pathlib import Path
from typing import Any

from startover.backbone.features import extract
from startover.backbone.folded import load_block
from startover.backbone.source import open_source
from startover.devices import choose_device
from startover.tables import read_table, write_features


def run(*, out: Path, manifest: Path, model: Path, source: dict[str, Any], device: str) -> None:
    rows, block = read_table(manifest), load_block(model)
    views = open_source(source, rows, choose_device(device), centre_only=True)
    write_features(out / "features.parquet", rows["id"].tolist(), extract(block, views, len(rows)))
