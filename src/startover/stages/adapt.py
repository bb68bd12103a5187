"""A round of `discover`: train on the labelled and the surest images, and group the features."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from startover.backbone.folded import Blend, load_block
from startover.bank.features import extract
from startover.bank.source import open_once
from startover.clustering.arrays import class_means, unit
from startover.datasets.manifest import training_rows, with_selection
from startover.discover.card import read_card
from startover.discover.checking import Check
from startover.discover.grouping import Earlier
from startover.discover.mixture import read_mixture
from startover.discover.rounds import schedule, share_of, surest
from startover.io.tables import read_features, read_table, write_features, write_table
from startover.io.tensors import read_about
from startover.runtime.devices import choose_device
from startover.stages.group import write_grouping
from startover.training.job import MODEL, Recipe, Training
from startover.training.schedule import steps_per_epoch


def run(
    *,
    out: Path,
    labels: Path,
    start: Path,
    features: Path,
    predictions: Path,
    mixture: Path | None = None,
    source: dict[str, Any],
    device: str,
    classes: int,
    discover_rounds: int,
    averaged: int,
    seed: int,
    round: int,
) -> None:
    rows, judged = training_rows(labels), read_table(predictions)
    # In an order that goes by content, so that the names of files and classes change nothing.
    order = rows.sort_values(["split", "hash"], kind="stable").index  # the labelled rows first
    repeated = judged["duplicate_of"].fillna(judged["id"])[order].duplicated()
    usable = ~(judged["outlier"] | judged["suspect"] | repeated)
    free = (usable & (rows["split"] == "unlabelled"))[order]
    selection = surest(judged.loc[order][free], share_of(round, discover_rounds))
    write_table(out / "selection.parquet", selection[["id", "cluster", "confidence"]])
    taught = with_selection(rows, selection).loc[order][usable[order]].query("class_index >= 0")
    taught["class_index"] = pd.factorize(taught["class_index"])[0]
    untrained = read_features(features, rows["id"].tolist())
    pretrained = untrained[rows.index.get_indexer(taught.index), : load_block(start).width]
    centred = pretrained - pretrained.mean(axis=0)
    prototypes = unit(class_means(centred, taught["class_index"].to_numpy(), classes))
    recipe = Recipe("adapter", {}, classes, *schedule(steps_per_epoch(len(taught))), [seed, round])
    Training(out, start, taught, source, recipe, prototypes=prototypes).run(device)
    blend = Blend(load_block(start), load_block(out / MODEL))
    found = extract(
        blend,
        open_once(source, rows, choose_device(device), averaged),
        averaged=averaged,
        mixing=read_mixture(mixture),
    )
    write_features(out / "features.parquet", rows["id"].tolist(), found)
    before = predictions.with_name("classifier.safetensors")
    card = read_card(before)  # a step that was accepted from an earlier version has none
    check = card.check if card else Check(np.empty(0, int), np.empty(0, int), np.empty(0))
    earlier = Earlier(untrained, check, read_about(before).get("confidence", 0))
    write_grouping(out, rows, found, classes, seed, earlier)
