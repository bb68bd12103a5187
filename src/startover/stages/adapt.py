"""Train the pretrained block on the labelled images and the surest `share` of each cluster."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from startover.clustering.whitening import class_means, unit
from startover.datasets.manifest import training_rows, with_selection
from startover.selection.choice import first_of_each
from startover.stages.features import run as extract_features
from startover.tables import read_features, read_table, write_table
from startover.training.job import MODEL, Recipe, Training
from startover.training.schedule import steps_per_epoch

STEPS, LEAST_EPOCHS = 60, 5
RATE = 0.002  # of a tensor's own length, in a training of STEPS steps


def run(
    *,
    out: Path,
    manifest: Path,
    start: Path,
    features: Path,
    predictions: Path,
    source: dict[str, Any],
    device: str,
    classes: int,
    share: float,
    averaged: int,
    seed: int,
    number: int,
) -> None:
    rows = training_rows(manifest)
    selection = surest(read_table(predictions)[rows["split"] == "unlabelled"], share)
    write_table(out / "selection.parquet", selection)
    rows = with_selection(rows, selection).query("class_index >= 0")
    pretrained = read_features(features, rows["id"].tolist())
    centred = pretrained - pretrained.mean(axis=0)
    prototypes = unit(class_means(centred, rows["class_index"].to_numpy(), classes))
    recipe = Recipe("adapter", {}, classes, *schedule(len(rows)), [seed, number])
    Training(out, start, rows, source, recipe, prototypes=prototypes).run(device)
    model = out / MODEL
    extract_features(
        out=out, manifest=manifest, model=model, source=source, device=device, averaged=averaged
    )


def surest(predictions: pd.DataFrame, share: float) -> pd.DataFrame:
    """The most confident `share` of each cluster, rounded up."""
    clusters = predictions["cluster"].to_numpy()
    order = np.argsort(-predictions["confidence"].to_numpy(), kind="stable")
    return predictions.iloc[first_of_each(clusters, order, share * np.bincount(clusters))]


def schedule(images: int) -> tuple[int, float]:
    """The epochs and the block's rate. More steps are smaller, so that they stray no further."""
    steps = steps_per_epoch(images)
    epochs = max(LEAST_EPOCHS, math.ceil(STEPS / steps))
    return epochs, RATE * math.sqrt(STEPS / (epochs * steps))
