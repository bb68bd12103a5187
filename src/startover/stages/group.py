"""Cluster the features as `discover` does, and give every training image a cluster."""

from pathlib import Path

from startover.clustering.grouping import group
from startover.datasets.manifest import predictions_table, training_rows
from startover.io.tables import read_features, write_table
from startover.io.tensors import write_tensors


def run(*, out: Path, labels: Path, features: Path, classes: int, seed: int) -> None:
    rows = training_rows(labels)
    vectors = read_features(features, rows["id"].tolist())
    classifier = group(vectors, rows["class_index"].to_numpy(), classes, seed)
    write_tensors(out / "classifier.safetensors", classifier.tensors(), {})
    write_table(out / "predictions.parquet", predictions_table(rows, *classifier(vectors)))
