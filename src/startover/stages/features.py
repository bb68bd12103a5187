"""Extract a model's features: of every image's centre crop, or the mean of `averaged` views."""

from pathlib import Path
from typing import Any

from startover.backbone.folded import load_block
from startover.bank.features import extract
from startover.bank.source import open_once
from startover.datasets.manifest import training_rows
from startover.io.tables import read_table, write_features
from startover.runtime.devices import choose_device


def run(
    *,
    out: Path,
    labels: Path,
    model: Path,
    source: dict[str, Any],
    device: str = "cpu",
    averaged: int = 1,
) -> None:
    # Validation images have no other view than the centre crop.
    rows = read_table(labels) if averaged == 1 else training_rows(labels)
    views = open_once(source, rows, choose_device(device), averaged)
    features = extract(load_block(model), views, averaged=averaged)
    write_features(out / "features.parquet", rows["id"].tolist(), features)
