"""Train SimGCD from the pretrained weights: the baseline or, given a selection, the retraining."""

from functools import partial
from pathlib import Path
from typing import Any

from startover.datasets.manifest import training_rows
from startover.tables import read_table
from startover.training.job import train_and_save, with_selection
from startover.training.objectives import simgcd


def run(
    *,
    out: Path,
    manifest: Path,
    start: Path,
    selected: Path | None = None,
    source: dict[str, Any],
    device: str,
    classes: int,
    epochs: int,
    block_lr: float,
    entropy_weight: float,
    seed: int,
) -> None:
    rows = training_rows(manifest)
    train_and_save(
        out,
        start,
        with_selection(rows, read_table(selected)) if selected else rows,
        partial(simgcd, entropy_weight=entropy_weight),
        source=source,
        device=device,
        classes=classes,
        epochs=epochs,
        block_lr=block_lr,
        seed=[seed],
    )
