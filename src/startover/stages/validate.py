"""Cluster a selector's features of the held-out old-class images, and take the accuracy."""

from pathlib import Path

from startover.clustering.kmeans import kmeans
from startover.clustering.matching import matched
from startover.io.files import write_json
from startover.io.tables import read_features, read_table
from startover.runtime.progress import log


def run(*, out: Path, labels: Path, features: Path, seed: int) -> None:
    rows = read_table(labels).query("held_out")
    accuracy = None
    if len(rows):
        vectors = read_features(features, rows["id"].tolist())
        clusters = kmeans(vectors, rows["label"].nunique(), seed).clusters
        accuracy = 100 * float(matched(clusters, rows["label"].to_numpy(str)).mean())
        log.info(f"{accuracy:.1f}% of {len(rows)} held-out images")
    else:
        log.warning("No class has five labelled images, so none is held out for validation.")
    write_json(out / "validation.json", {"accuracy": accuracy, "images": len(rows)})
