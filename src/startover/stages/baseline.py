"""Train SimGCD or GCD from the pretrained weights."""

from pathlib import Path
from typing import Any

import pandas as pd

from startover.datasets.manifest import training_rows
from startover.io.tables import read_table
from startover.training.job import BLOCK, Recipe, Training
from startover.tuning import Tuning


def run(
    *,
    out: Path,
    labels: Path,
    start: Path,
    baseline: str,
    baseline_epochs: int,
    block_lr: float,
    processes: int,
    precision: str,
    tuning: dict[str, Any],
    seed: int,
    classes: int = 0,
    entropy_weight: float = 0,
    source: dict[str, Any],
    device: str,
) -> None:
    options = objective_options(baseline, entropy_weight)
    recipe = Recipe(
        baseline,
        options,
        classes,
        baseline_epochs,
        block_lr,
        [seed],
        processes,
        precision,
        Tuning(**tuning),
    )
    rows, validation = training_rows(labels), validation_rows(labels, baseline)
    Training(out, start, rows, source, recipe, validation, model=BLOCK).run(device)


def objective_options(baseline: str, entropy_weight: float) -> dict[str, Any]:
    """Only SimGCD has an entropy term."""
    return {"entropy_weight": entropy_weight} if baseline == "simgcd" else {}


def validation_rows(labels: Path, baseline: str) -> pd.DataFrame | None:
    """GCD keeps its best epoch, which only images outside the training set can tell."""
    outside = read_table(labels).query("split == 'validation' and class_index >= 0")
    return outside if baseline == "gcd" and len(outside) else None
