"""Cluster a selector's features of the held-out old-class images, and take the accuracy."""

from pathlib import Path

from startover.evaluation.validation import clustering_accuracy
from startover.files import write_json
from startover.progress import log
from startover.tables import read_features, read_table


def run(*, out: Path, manifest: Path, features: Path, seed: int) -> None:
    rows = read_table(manifest).query("held_out")
    accuracy = None
    if len(rows):
        vectors = read_features(features, rows["id"].tolist())
        accuracy = clustering_accuracy(vectors, rows["label"].to_numpy(str), seed)
        log.info(f"{accuracy:.1f}% of {len(rows)} held-out images")
    else:
        log.warning("No class has five labelled images, so none is held out for validation.")
    write_json(out / "validation.json", {"accuracy": accuracy, "images": len(rows)})
