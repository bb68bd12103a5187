"""Estimate the number of classes, old plus new, from the pretrained features."""

from pathlib import Path

import pandas as pd

from startover.clustering.count import estimate_count
from startover.datasets.manifest import training_rows
from startover.files import write_json
from startover.progress import log
from startover.selection.usual import usual_neighbours
from startover.tables import read_features, write_table


def run(*, out: Path, manifest: Path, features: Path) -> None:
    rows = training_rows(manifest)
    labels = rows["class_index"].to_numpy()
    found = estimate_count(read_features(features, rows["id"].tolist()), labels)
    log.info(f"about {found.classes} classes, of which {labels.max() + 1} have labels")
    curve = pd.DataFrame({"classes": found.candidates, "agreement": found.agreement})
    write_table(out / "counts.parquet", curve)
    neighbours = usual_neighbours(len(rows), found.classes)
    summary = {"classes": found.classes, "neighbours": neighbours, "by_size": found.by_size}
    write_json(out / "count.json", summary)
