"""Gather the seeds' predictions and losses, and the time and memory of every step."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from startover.datasets.manifest import class_names, training_rows
from startover.files import read_json
from startover.plan.step import RECORD
from startover.tables import read_table, stack_tables, write_table


def run(
    *,
    out: Path,
    manifest: Path,
    predictions: list[Path],
    losses: list[Path] | None = None,
    seeds: list[int],
    steps: Sequence[Any],
) -> None:
    rows = training_rows(manifest)
    table = stack_tables(predictions, "seed", seeds).merge(rows[["id", "path"]], how="left")
    table["label"] = table["cluster"].map(class_names(rows))
    columns = ["seed", "id", "path", "cluster", "label", "confidence"]
    write_table(out / "predictions.parquet", table[columns])

    index = pd.DataFrame(steps, columns=["stage", "seed", "round", "folder"])
    index = index.astype({"seed": "Int64", "round": "Int64"})
    untrained = pd.DataFrame({"folder": pd.Series(dtype="str")})
    tables = [read_table(path).assign(folder=str(path.parent)) for path in losses or []]
    curves = pd.concat(tables or [untrained])
    write_table(out / "losses.parquet", index.merge(curves).drop(columns="folder"))

    # A deleted bank takes its record with it.
    records = [Path(folder, RECORD) for folder in index["folder"]]
    usage = pd.DataFrame([read_json(path) if path.exists() else {} for path in records])
    write_table(out / "steps.parquet", index.join(usage[["seconds", "peak_memory_mb"]]))
