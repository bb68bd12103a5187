"""Gather the seeds' predictions and losses, and the time and memory of every step."""

import re
from pathlib import Path

import pandas as pd

from startover.datasets.manifest import FLAGS, class_names, training_rows
from startover.io.tables import read_table, stack_tables, write_table
from startover.runs.records import history


def run(*, out: Path, manifest: Path, predictions: list[Path], seeds: list[int]) -> None:
    rows = training_rows(manifest)
    places = rows.filter(["id", "path", "box"])
    table = stack_tables(predictions, "seed", seeds).merge(places, how="left")
    table["label"] = table["cluster"].map(class_names(rows))
    columns = ["seed", *places, "cluster", "label", "confidence"]
    if "outlier" in table:
        table["label"], columns = table["label"].where(~table["outlier"]), columns + FLAGS
    write_table(out / "predictions.parquet", table[columns])

    earlier = pd.DataFrame(history([manifest, *predictions]))
    steps = earlier[["stage"]].assign(folder=[str(log.parents[1]) for log in earlier["log"]])
    for place, name in enumerate(["seed", "round"], 1):
        numbers = steps["folder"].str.extract(re.compile(rf"^[^/]+/[^/]+/.*/{name}-([0-9]+)"))[0]
        steps.insert(place, name, numbers.astype("Int64"))
    usage = earlier[["seconds", "peak_memory_mb"]].assign(log=earlier["log"].map(str))
    write_table(out / "steps.parquet", steps.join(usage))

    trainings = steps[["losses.parquet" in files for files in earlier["files"]]]
    curves = [read_table(Path(f, "losses.parquet")).assign(folder=f) for f in trainings["folder"]]
    losses = trainings.merge(pd.concat(curves)) if curves else trainings
    write_table(out / "losses.parquet", losses.drop(columns="folder"))
