"""Start over: train the baseline again, with the selected images as labelled ones."""

from pathlib import Path
from typing import Any

from startover.datasets.manifest import training_rows, with_selection
from startover.io.tables import read_table
from startover.stages.baseline import objective_options, validation_rows
from startover.training.job import BLOCK, Recipe, Training
from startover.tuning import Tuning


def run(
    *,
    out: Path,
    labels: Path,
    start: Path,
    selected: Path,
    reusable: Path | None = None,
    baseline: str,
    retrain_epochs: int,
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
    """The model `reusable` is copied if it comes from the very same training."""
    options = objective_options(baseline, entropy_weight)
    recipe = Recipe(
        baseline,
        options,
        classes,
        retrain_epochs,
        block_lr,
        [seed],
        processes,
        precision,
        Tuning(**tuning),
    )
    rows = with_selection(training_rows(labels), read_table(selected))
    validation = validation_rows(labels, baseline)
    Training(out, start, rows, source, recipe, validation, model=BLOCK).run(device, reusable)
