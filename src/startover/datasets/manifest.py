"""The manifest: all that training may know about the images."""

from pathlib import Path

import numpy as np
import pandas as pd

from startover.datasets.log import is_unnamed
from startover.datasets.survey import Dataset
from startover.io.boxes import box_column
from startover.io.tables import read_table

HELD_OUT_ONE_IN = 5
FLAGS = ["outlier", "suspect", "duplicate_of"]  # of `discover`'s predictions


def build_manifest(dataset: Dataset) -> pd.DataFrame:
    rows = [(entry.id, entry.path, entry.split, entry.label) for entry in dataset.entries]
    manifest = pd.DataFrame(rows, columns=["id", "path", "split", "label"])
    manifest["hash"] = dataset.hashes
    manifest = manifest.assign(**box_column(manifest["hash"]))
    labelled = manifest[manifest["split"] == "labelled"]
    old = pd.Index(sorted(set(labelled["label"])))
    manifest["class_index"] = old.get_indexer(pd.Index(manifest["label"]))
    manifest["named"] = manifest["id"].isin(dataset.named) & (manifest["class_index"] >= 0)
    manifest["held_out"] = manifest["split"] == "validation"
    if not manifest["held_out"].any():
        # The order of hashes is random, yet hardly changes when images are added.
        by_class = labelled.sort_values(["hash", "id"]).groupby("label")["id"]
        held = by_class.cumcount() < by_class.transform("size") // HELD_OUT_ONE_IN
        manifest.loc[held.index, "held_out"] = held
    # A group that a person holds together without a name has its `class_index`, and no label.
    manifest["label"] = manifest["label"].mask(
        manifest["label"].isin(list(filter(is_unnamed, old)))
    )
    return manifest


def training_rows(labels: Path) -> pd.DataFrame:
    """Of labels.parquet or the manifest."""
    table = read_table(labels)
    return table[table["split"] != "validation"].reset_index(drop=True)


def class_names(rows: pd.DataFrame) -> pd.Series:
    """The old classes' labels by their numbers."""
    return rows.dropna(subset="label").groupby("class_index")["label"].first().astype("str")


def with_selection(rows: pd.DataFrame, selection: pd.DataFrame) -> pd.DataFrame:
    """These manifest rows, with each selected image labelled as its cluster."""
    clusters = rows["id"].map(selection.set_index("id")["cluster"])
    return rows.assign(class_index=clusters.fillna(rows["class_index"]).astype("int64"))


def predictions_table(
    rows: pd.DataFrame, clusters: np.ndarray, confidences: np.ndarray
) -> pd.DataFrame:
    """The predictions for these manifest rows. A labelled image keeps its class."""
    labelled = rows["class_index"] >= 0
    return rows[["id"]].assign(
        cluster=np.where(labelled, rows["class_index"], clusters),
        confidence=np.where(labelled, 1, confidences),
    )


def with_flags(predictions: pd.DataFrame) -> pd.DataFrame:
    """A method that flags nothing gets empty columns."""
    nothing = pd.Series(index=predictions.index, dtype="str")
    flags = {"outlier": False, "suspect": False, "duplicate_of": nothing}
    return predictions.assign(**{name: flags[name] for name in FLAGS if name not in predictions})
