"""Give every training image a cluster. A labelled image keeps its class."""

from pathlib import Path

from startover.clustering.prototypes import classify
from startover.datasets.manifest import predictions_table, training_rows
from startover.io.tables import read_features, write_table
from startover.io.tensors import read_tensors


def run(
    *, out: Path, labels: Path, model: Path, features: Path, student_temperature: float
) -> None:
    rows = training_rows(labels)
    prototypes = read_tensors(model, "prototypes")[""]
    clusters, confidences = classify(
        read_features(features, rows["id"].tolist()), prototypes, student_temperature
    )
    write_table(out / "predictions.parquet", predictions_table(rows, clusters, confidences))
