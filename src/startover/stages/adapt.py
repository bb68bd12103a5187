"""A round of `discover`: train on the labelled and the surest images, and group the features."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from startover.backbone.features import extract
from startover.backbone.folded import Blend, load_block
from startover.backbone.source import open_once
from startover.clustering.arrays import class_means, unit
from startover.datasets.manifest import training_rows, with_selection
from startover.io.tables import read_features, read_table, write_features, write_table
from startover.runtime.devices import choose_device
from startover.selection.choice import first_of_each
from startover.stages.group import run as group_features
from startover.training.job import MODEL, Recipe, Training
from startover.training.schedule import steps_per_epoch

LAST_SHARE = 0.7  # of each cluster, which the last round trains on; earlier ones take less
STEPS, LEAST_EPOCHS = 40, 2
RATE = 0.004  # of a tensor's own length, in a training of STEPS steps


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
    rows, judged = training_rows(labels), read_table(predictions)
    usable = ~(judged["outlier"] | judged["suspect"]) & judged["duplicate_of"].isna()
    share = LAST_SHARE * (round + 0.5) / (discover_rounds + 0.5)
    selection = surest(judged[usable & (rows["split"] == "unlabelled")], share)
    write_table(out / "selection.parquet", selection[["id", "cluster", "confidence"]])
    taught = with_selection(rows, selection)[usable].query("class_index >= 0")
    pretrained = read_features(features, taught["id"].tolist())
    centred = pretrained - pretrained.mean(axis=0)
    prototypes = unit(class_means(centred, taught["class_index"].to_numpy(), classes))
    recipe = Recipe("adapter", {}, classes, *schedule(len(taught)), [seed, round])
    Training(out, start, taught, source, recipe, prototypes=prototypes).run(device)
    blend = Blend(load_block(start), load_block(out / MODEL))
    found = extract(
        blend, open_once(source, rows, choose_device(device), averaged), averaged=averaged
    )
    write_features(out / "features.parquet", rows["id"].tolist(), found)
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
