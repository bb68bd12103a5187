"""A training from file to file, as the baseline, the rounds and the retraining run it."""

from pathlib import Path
from typing import Any

import pandas as pd

from startover.backbone.source import open_source
from startover.devices import choose_device
from startover.progress import log
from startover.tables import write_table
from startover.training.loop import train
from startover.training.network import Network, load_network, save_network
from startover.training.objectives import Objective


def train_and_save(
    out: Path,
    start: Path,
    rows: pd.DataFrame,
    objective: Objective,
    *,
    source: dict[str, Any],
    device: str,
    classes: int,
    epochs: int,
    block_lr: float,
    seed: list[int],
) -> Network:
    """Train on these manifest rows, whose `class_index` is the label or -1."""
    views = open_source(source, rows, choose_device(device))
    labels = rows["class_index"].to_numpy("int64")
    log.info(f"{len(rows)} images, {(labels >= 0).sum()} with a label, on {views.device}")
    network, momentum = load_network(start, classes, seed[0])
    history = train(
        network, momentum, views, labels, objective, epochs=epochs, block_lr=block_lr, seed=seed
    )
    write_table(out / "losses.parquet", pd.DataFrame(list(history)))
    save_network(out / "model.safetensors", network, momentum)
    return network


def with_selection(rows: pd.DataFrame, selection: pd.DataFrame) -> pd.DataFrame:
    """These manifest rows, with each selected image labelled as its cluster."""
    clusters = rows["id"].map(selection.set_index("id")["cluster"])
    return rows.assign(class_index=clusters.fillna(rows["class_index"]).astype("int64"))
