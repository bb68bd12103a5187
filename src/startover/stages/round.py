"""Train the selector with SupCon + CE on a selection and omega images of each old class."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from startover.datasets.manifest import training_rows, with_selection
from startover.files import read_json
from startover.selection.choice import first_of_each
from startover.stages import features
from startover.tables import read_table
from startover.training.job import MODEL, Recipe, Training


def run(
    *,
    out: Path,
    manifest: Path,
    start: Path,
    selection: Path,
    summary: Path,
    source: dict[str, Any],
    device: str,
    classes: int,
    epochs: int,
    block_lr: float,
    seed: int,
    number: int,
    terms: str,
    processes: int,
) -> None:
    omega = read_json(summary)["omega"]
    rows = round_rows(training_rows(manifest), read_table(selection), omega, seed)
    seeds = [seed, number]
    recipe = Recipe("selector", {"terms": terms}, classes, epochs, block_lr, seeds, processes)
    Training(out, start, rows, source, recipe).run(device)
    features.run(out=out, manifest=manifest, model=out / MODEL, source=source, device=device)


def round_rows(rows: pd.DataFrame, selection: pd.DataFrame, omega: int, seed: int) -> pd.DataFrame:
    """The selection, and `omega` random labelled images of each class that are not held out."""
    usable = np.flatnonzero((rows["split"] == "labelled") & ~rows["held_out"])
    shuffled = np.random.default_rng(seed).permutation(usable)
    wanted = rows["id"].isin(selection["id"]).to_numpy(copy=True)
    wanted[first_of_each(rows["class_index"].to_numpy(), shuffled, omega)] = True
    return with_selection(rows, selection)[wanted]
