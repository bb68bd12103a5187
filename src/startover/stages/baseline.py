"""Train SimGCD or GCD from the pretrained weights: the baseline, or with a selection, again."""

from pathlib import Path
from typing import Any

from startover.datasets.manifest import training_rows, with_selection
from startover.tables import read_table
from startover.training.job import Recipe, Training


def run(
    *,
    out: Path,
    manifest: Path,
    start: Path,
    selected: Path | None = None,
    twin: Path | None = None,
    source: dict[str, Any],
    device: str,
    method: str,
    classes: int = 0,
    entropy_weight: float = 0,
    epochs: int,
    block_lr: float,
    seed: int,
    processes: int,
) -> None:
    rows = training_rows(manifest)
    if selected:
        rows = with_selection(rows, read_table(selected))
    options = {"entropy_weight": entropy_weight} if method == "simgcd" else {}
    recipe = Recipe(method, options, classes, epochs, block_lr, [seed], processes)
    # GCD keeps its best epoch, which only images outside the training set can tell.
    outside = read_table(manifest).query("split == 'validation' and class_index >= 0")
    validation = outside if method == "gcd" and len(outside) else None
    Training(out, start, rows, source, recipe, validation).run(device, twin)
