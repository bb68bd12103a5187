"""Cluster the features by k-means. For GCD, labelled and selected images stay put."""

from pathlib import Path

import numpy as np

from startover.clustering.kmeans import kmeans
from startover.clustering.naming import old_first
from startover.clustering.prototypes import centre_confidence
from startover.clustering.semi_supervised import semi_supervised_kmeans
from startover.datasets.manifest import predictions_table, training_rows, with_selection
from startover.io.tables import read_features, read_table, write_table


def run(
    *,
    out: Path,
    labels: Path,
    features: Path,
    selected: Path | None = None,
    method: str,
    classes: int,
    seed: int,
) -> None:
    rows = training_rows(labels)
    vectors = read_features(features, rows["id"].tolist())
    taught = with_selection(rows, read_table(selected)) if selected else rows
    known = taught["class_index"].to_numpy()
    if method != "kmeans":
        clusters, centres, _ = semi_supervised_kmeans(vectors, known, classes, seed)
        numbers = np.arange(classes)
    else:
        clusters, centres, _ = kmeans(vectors, classes, seed)
        numbers = old_first(clusters, known, classes, known.max() + 1)
    confidences = centre_confidence(vectors, centres, clusters)
    write_table(
        out / "predictions.parquet", predictions_table(rows, numbers[clusters], confidences)
    )
