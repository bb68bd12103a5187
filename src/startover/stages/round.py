"""Train the selector with SupCon + CE on a selection and omega images of each old class."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from startover.datasets.manifest import training_rows, with_selection
from startover.io.files import read_json
from startover.io.tables import read_table
from startover.selection.choice import first_of_each
from startover.stages.features import run as extract_features
from startover.training.job import MODEL, Recipe, Training
from startover.tuning import Tuning


def run(
    *,
    out: Path,
    labels: Path,
    start: Path,
    selection: Path,
    summary: Path,
    source: dict[str, Any],
    device: str,
    classes: int,
    round_epochs: int,
    block_lr: float,
    seed: int,
    round: int,
    round_loss: str,
    processes: int,
    precision: str,
    tuning: dict[str, Any],
) -> None:
    omega = read_json(summary)["omega"]
    rows = round_rows(training_rows(labels), read_table(selection), omega, seed)
    seeds = [seed, round]
    recipe = Recipe(
        "selector",
        {"terms": round_loss},
        classes,
        round_epochs,
        block_lr,
        seeds,
        processes,
        precision,
        Tuning(**tuning),
    )
    Training(out, start, rows, views_of_round(source, round), recipe).run(device)
    extract_features(out=out, labels=labels, model=out / MODEL, source=source, device=device)


def views_of_round(source: dict[str, Any], number: int) -> dict[str, Any]:
    """The bank's next two. A round is too short to read all, and the selector carries over."""
    if "bank" not in source:
        return source
    return source | {"views": [(2 * (number - 1) + view) % source["views"] for view in (0, 1)]}


def round_rows(rows: pd.DataFrame, selection: pd.DataFrame, omega: int, seed: int) -> pd.DataFrame:
    """The selection, and `omega` random labelled images of each class that are not held out."""
    usable = np.flatnonzero((rows["split"] == "labelled") & ~rows["held_out"])
    shuffled = np.random.default_rng(seed).permutation(usable)
    wanted = rows["id"].isin(selection["id"]).to_numpy(copy=True)
    wanted[first_of_each(rows["class_index"].to_numpy(), shuffled, omega)] = True
    return with_selection(rows, selection)[wanted]
