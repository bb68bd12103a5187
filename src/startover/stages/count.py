"""Estimate the number of classes, old plus new, from the pretrained features."""

from pathlib import Path

import pandas as pd

from startover.clustering.count import estimate_count
from startover.clustering.neighbour_count import usual_neighbours
from startover.datasets.manifest import training_rows
from startover.io.files import write_json
from startover.io.tables import read_features, write_table
from startover.runtime.progress import NEWS, log


def run(*, out: Path, labels: Path, features: Path) -> None:
    rows = training_rows(labels)
    known = rows["class_index"].to_numpy()
    found = estimate_count(read_features(features, rows["id"].tolist()), known)
    log.log(NEWS, f"about {found.classes} classes, of which {known.max() + 1} have labels")
    curve = pd.DataFrame({"classes": found.candidates, "agreement": found.agreement})
    write_table(out / "counts.parquet", curve)
    neighbours = usual_neighbours(len(rows), found.classes)
    summary = {"classes": found.classes, "neighbours": neighbours, "by_size": found.by_size}
    write_json(out / "count.json", summary)
