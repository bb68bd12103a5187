"""Sort the test split with a seed's final model, from each image's first view."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from startover.clustering.arrays import class_means, nearest
from startover.clustering.prototypes import classify
from startover.discover.classifier import PREFIX, from_tensors
from startover.discover.mixture import read_mixture
from startover.io.tables import read_features, read_table, write_table
from startover.io.tensors import read_tensors
from startover.stages.embeddings import own_features


def run(
    *,
    out: Path,
    images: Path,
    predictions: Path,
    features: Path,
    model: Path | None = None,
    start: Path | None = None,
    classifier: Path | None = None,
    mixture: Path | None = None,
    location: dict[str, Any],
    source: dict[str, Any],
    device: str = "cpu",
) -> None:
    """The block of `start` is blended with that of `model`. Embeddings have neither.

    Without a classifier or prototypes, an image goes to the nearest mean of a cluster's `features`.
    """
    rows = read_table(images)
    tested = (
        _features(rows, model, start, mixture, source, device)
        if model
        else own_features(rows, location)
    )
    if classifier:
        clusters = from_tensors(read_tensors(classifier, PREFIX))(tested).clusters
    elif model and (prototypes := read_tensors(model, "prototypes")):
        clusters = classify(tested, prototypes[""])[0]
    else:
        trained = read_table(predictions)
        numbers, members = np.unique(trained["cluster"], return_inverse=True)
        means = class_means(read_features(features, trained["id"].tolist()), members, len(numbers))
        # The largest x.m - m.m / 2 belongs to the nearest mean.
        extended = np.c_[tested, np.ones(len(tested), "f4")], np.c_[means, -(means**2).sum(1) / 2]
        clusters = numbers[nearest(extended[0], 1, extended[1])[0][:, 0]]
    write_table(out / "test_predictions.parquet", rows[["id"]].assign(cluster=clusters))


def _features(
    rows: pd.DataFrame,
    model: Path,
    start: Path | None,
    mixture: Path | None,
    source: dict[str, Any],
    device: str,
) -> np.ndarray:
    # Imported here, so that a dataset of embeddings needs no torch.
    from startover.backbone.folded import Blend, load_block
    from startover.bank.features import extract
    from startover.bank.source import open_once
    from startover.runtime.devices import choose_device

    block = Blend(load_block(start), load_block(model)) if start else load_block(model)
    views = open_once(source, rows, choose_device(device), 1)
    return extract(block, views, mixing=read_mixture(mixture))
