"""Estimate the number of classes, old plus new, from the pretrained features."""

from pathlib import Path

import pandas as pd
from scipy.special import expit

from startover.clustering.neighbour_count import usual_neighbours
from startover.datasets.manifest import training_rows
from startover.discover.grouping import estimate_count
from startover.io.files import write_json
from startover.io.tables import read_features, write_table
from startover.runtime.progress import NEWS, log


def run(*, out: Path, labels: Path, features: Path) -> None:
    rows = training_rows(labels)
    known, named = rows["class_index"].to_numpy(), rows["named"].to_numpy()
    classes, hierarchy = estimate_count(read_features(features, rows["id"].tolist()), known, named)
    log.log(NEWS, f"about {classes} classes, of which {known.max() + 1} have labels")
    merges = {"classes": hierarchy.counts[:-1], "merge_chance": expit(hierarchy.odds)}
    write_table(out / "counts.parquet", pd.DataFrame(merges))
    neighbours = usual_neighbours(len(rows), classes)
    write_json(out / "count.json", {"classes": classes, "neighbours": neighbours})
