"""Select without scores: every member of the new clusters."""

from pathlib import Path

import numpy as np
import pandas as pd

from startover.datasets.manifest import training_rows
from startover.io.tables import read_table, write_table
from startover.runtime.progress import log


def run(*, out: Path, labels: Path, predictions: Path) -> None:
    table = read_table(predictions)
    write_without_rounds(out, table[table["cluster"] > training_rows(labels)["class_index"].max()])


def write_without_rounds(out: Path, rows: pd.DataFrame) -> None:
    """The files of a selection, as if a single round without scores had made it."""
    log.info(f"{len(rows)} images")
    selected = rows[["id", "cluster"]].assign(score=np.nan, round=1)
    summary = {"round": 1, "gamma": np.nan, "omega": np.nan, "selected": len(rows)}
    summary |= {"validation": np.nan, "chosen": True}
    write_table(out / "selected.parquet", selected)
    write_table(out / "selections.parquet", selected)
    write_table(out / "rounds.parquet", pd.DataFrame([summary]))
