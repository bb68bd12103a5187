"""Cluster the features as `discover` does, and give every training image a cluster."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from startover.datasets.manifest import class_names, predictions_table, training_rows
from startover.discover.card import PREFIX
from startover.discover.grouping import Earlier, group
from startover.io.tables import read_features, write_table
from startover.io.tensors import write_tensors


def run(
    *, out: Path, labels: Path, features: Path, classes: int | Literal["auto"], seed: int
) -> None:
    rows = training_rows(labels)
    vectors = read_features(features, rows["id"].tolist())
    write_grouping(out, rows, vectors, None if classes == "auto" else classes, seed)


def write_grouping(
    out: Path,
    rows: pd.DataFrame,
    features: np.ndarray,
    count: int | None,
    seed: int,
    earlier: Earlier | None = None,
) -> None:
    known, named = rows["class_index"].to_numpy(), rows["named"].to_numpy()
    found = group(features, known, count, seed, named=named, earlier=earlier)
    originals = rows["id"].iloc[found.original].set_axis(rows.index)
    table = predictions_table(rows, found.clusters, found.confidence).assign(
        outlier=found.outlier,
        suspect=found.suspect,
        duplicate_of=originals.where(found.original != np.arange(len(rows))),
    )
    judged = found.confidence[(known < 0) & ~found.outlier]
    about = {
        "labels": class_names(rows).tolist(),
        "confidence": float(judged.sum() / max(1, len(judged))),
    }
    checked = {PREFIX + name: array for name, array in found.check._asdict().items()}
    write_tensors(out / "classifier.safetensors", {**found.classifier.tensors(), **checked}, about)
    write_table(out / "predictions.parquet", table)
