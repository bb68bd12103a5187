"""Cluster the features as `discover` does, and give every training image a cluster."""

from pathlib import Path
from typing import Literal

import numpy as np

from startover.datasets.manifest import class_names, predictions_table, training_rows
from startover.discover.card import PREFIX, read_card
from startover.discover.grouping import Earlier, group
from startover.io.tables import read_features, write_table
from startover.io.tensors import read_about, write_tensors


def run(
    *,
    out: Path,
    labels: Path,
    features: Path,
    earlier: Path | None = None,
    classes: int | Literal["auto"],
    seed: int,
) -> None:
    """Features that were trained on the labels come with the `earlier` round's classifier."""
    rows = training_rows(labels)
    vectors, known = read_features(features, rows["id"].tolist()), rows["class_index"].to_numpy()
    count, named = None if classes == "auto" else classes, rows["named"].to_numpy()
    before = (
        earlier
        and (card := read_card(earlier))
        and Earlier(card.check, read_about(earlier)["confidence"])
    )
    found = group(vectors, known, count, seed, named=named, earlier=before or None)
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
