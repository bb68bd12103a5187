"""Select without scores: all members of the new clusters, or at random as many as `--like` has."""

from pathlib import Path

import numpy as np
import pandas as pd

from startover.datasets.manifest import training_rows
from startover.progress import log
from startover.selection.choice import first_of_each
from startover.tables import read_table, write_table


def run(
    *, out: Path, manifest: Path, predictions: Path, like: Path | None = None, seed: int
) -> None:
    table = read_table(predictions)[["id", "cluster"]]
    clusters = table["cluster"].to_numpy()
    rows = np.flatnonzero(clusters > training_rows(manifest)["class_index"].max())
    if like:
        quotas = np.bincount(read_table(like)["cluster"], minlength=clusters.max() + 1)
        rows = first_of_each(clusters, np.random.default_rng(seed).permutation(rows), quotas)
    log.info(f"{len(rows)} images")
    selected = table.iloc[rows].assign(score=np.nan, round=1)
    summary = {"round": 1, "gamma": np.nan, "omega": np.nan, "selected": len(rows)}
    write_table(out / "selected.parquet", selected)
    write_table(out / "selections.parquet", selected)
    write_table(
        out / "rounds.parquet", pd.DataFrame([summary]).assign(validation=np.nan, chosen=True)
    )
