"""Cluster the features as `discover` does, and give every training image a cluster."""

from pathlib import Path
from typing import Literal

import numpy as np

from startover.clustering.grouping import group
from startover.datasets.manifest import predictions_table, training_rows
from startover.io.tables import read_features, write_table
from startover.io.tensors import write_tensors


def run(
    *, out: Path, labels: Path, features: Path, classes: int | Literal["auto"], seed: int
) -> None:
    rows = training_rows(labels)
    vectors, known = read_features(features, rows["id"].tolist()), rows["class_index"].to_numpy()
    found = group(vectors, known, None if classes == "auto" else classes, seed)
    originals = rows["id"].iloc[found.original].set_axis(rows.index)
    table = predictions_table(rows, found.clusters, found.confidence).assign(
        outlier=found.outlier,
        suspect=found.suspect,
        duplicate_of=originals.where(found.original != np.arange(len(rows))),
    )
    write_tensors(out / "classifier.safetensors", found.classifier.tensors(), {})
    write_table(out / "predictions.parquet", table)
