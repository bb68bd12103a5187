"""Give every training image a cluster. A labelled image keeps its class."""

from pathlib import Path

import numpy as np

from startover.clustering.prototypes import classify
from startover.datasets.manifest import training_rows
from startover.tables import read_features, write_table
from startover.tensors import read_tensors


def run(*, out: Path, manifest: Path, model: Path, features: Path) -> None:
    rows = training_rows(manifest)
    prototypes = read_tensors(model, "prototypes")[""]
    clusters, confidences = classify(read_features(features, rows["id"].tolist()), prototypes)
    labelled = rows["class_index"] >= 0
    predictions = rows[["id"]].assign(
        cluster=np.where(labelled, rows["class_index"], clusters),
        confidence=np.where(labelled, 1, confidences),
    )
    write_table(out / "predictions.parquet", predictions)
