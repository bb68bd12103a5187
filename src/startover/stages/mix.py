"""Extract the backbone's features, with as much of its earlier layers as the labels call for."""

from pathlib import Path
from typing import Any

import numpy as np

from startover.backbone.folded import load_block
from startover.bank.features import extract
from startover.bank.source import open_once
from startover.datasets.manifest import training_rows
from startover.discover.mixture import choose_mixture, telling_rows, write_mixture
from startover.io.tables import write_features
from startover.runtime.devices import choose_device
from startover.runtime.progress import log


def run(
    *,
    out: Path,
    labels: Path,
    model: Path,
    source: dict[str, Any],
    device: str = "cpu",
    averaged: int,
) -> None:
    rows, block, chosen = training_rows(labels), load_block(model), choose_device(device)
    order = np.argsort(rows["hash"].to_numpy(), kind="stable")  # so that no name has a part
    known = rows["class_index"].mask(rows["named"], -1).to_numpy()
    some = order[telling_rows(known[order])]
    views = open_once(source, rows.iloc[some], chosen, averaged)
    both = extract(block, views, averaged=averaged, mixing=lambda *parts: np.hstack(parts))
    features, layers = np.hsplit(both, [block.width])
    mixture = choose_mixture(features, layers, known[some])
    log.info(f"earlier layers make up {mixture.share[0]:.0%} of a feature")
    if len(some) == len(rows):
        features = mixture(features, layers)[np.argsort(some)]
    else:
        views = open_once(source, rows, chosen, averaged)
        features = extract(block, views, averaged=averaged, mixing=mixture)
    write_mixture(out / "mixture.safetensors", mixture)
    write_features(out / "features.parquet", rows["id"].tolist(), features)
