"""A round of `discover`: train on the labelled and the surest images, and group the features."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from startover.clustering.whitening import class_means, unit
from startover.datasets.manifest import training_rows, with_selection
from startover.io.tables import read_features, read_table, write_table
from startover.selection.choice import first_of_each
from startover.stages.features import run as extract_features
from startover.stages.group import run as group_features
from startover.training.job import MODEL, Recipe, Training
from startover.training.schedule import steps_per_epoch

LAST_SHARE = 0.7  # of each cluster, which the last round trains on; earlier ones take less
STEPS, LEAST_EPOCHS = 60, 5
RATE = 0.002  # of a tensor's own length, in a training of STEPS steps


def run(
    *,
    out: Path,
    labels: Path,
    start: Path,
    features: Path,
    predictions: Path,
    source: dict[str, Any],
    device: str,
    classes: int,
    discover_rounds: int,
    averaged: int,
    seed: int,
    round: int,
) -> None:
    rows, share = training_rows(labels), LAST_SHARE * (round + 0.5) / (discover_rounds + 0.5)
    selection = surest(read_table(predictions)[rows["split"] == "unlabelled"], share)
    write_table(out / "selection.parquet", selection)
    rows = with_selection(rows, selection).query("class_index >= 0")
    pretrained = read_features(features, rows["id"].tolist())
    centred = pretrained - pretrained.mean(axis=0)
    prototypes = unit(class_means(centred, rows["class_index"].to_numpy(), classes))
    recipe = Recipe("adapter", {}, classes, *schedule(len(rows)), [seed, round])
    Training(out, start, rows, source, recipe, prototypes=prototypes).run(device)
    model = out / MODEL
    extract_features(
        out=out, labels=labels, model=model, source=source, device=device, averaged=averaged
    )
    group_features(
        out=out, labels=labels, features=out / "features.parquet", classes=classes, seed=seed
    )


def surest(predictions: pd.DataFrame, share: float) -> pd.DataFrame:
    """The most confident `share` of each cluster, rounded up."""
    clusters = predictions["cluster"].to_numpy()
    order = np.argsort(-predictions["confidence"].to_numpy(), kind="stable")
    return predictions.iloc[
        first_of_each(clusters, order, (share * np.bincount(clusters)).round(6))
    ]


def schedule(images: int) -> tuple[int, float]:
    """The epochs and the block's rate. More steps are smaller, so that they stray no further."""
    steps = steps_per_epoch(images)
    epochs = max(LEAST_EPOCHS, math.ceil(STEPS / steps))
    return epochs, RATE * math.sqrt(STEPS / (epochs * steps))
