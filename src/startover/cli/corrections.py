"""`startover name` and `startover label`: both add rows to a run's corrections.csv."""

from pathlib import Path

import pandas as pd

from startover.cli.folder import CORRECTIONS, RunFolder
from startover.datasets import relabel, sheet
from startover.datasets.entries import Entry
from startover.datasets.names import Finder, loosely
from startover.errors import UserError
from startover.io.tables import write_csv

BY_CLUSTER = "cluster"  # in the column `source`: the row came from naming a cluster


def name(folder: Path, cluster: int, label: str) -> None:
    """Doubtful members stay unlabelled, and those corrected one by one keep their correction."""
    everything = RunFolder(folder).predictions()
    found = everything.query("split == 'unlabelled'")
    members = found[found["cluster"] == cluster]
    if members.empty or not label.strip():
        numbers = ", ".join(map(str, sorted(set(found.loc[found["label"].isna(), "cluster"]))))
        raise UserError(f"Give a name, and the number of one of the report's clusters: {numbers}.")
    surest = ", ".join(members.nlargest(3, "confidence")["id"])
    print(f"Cluster {cluster} has {len(members)} images, such as {surest}.")
    _add(folder, everything, members.loc[~members["doubtful"], "id"].tolist(), label, BY_CLUSTER)


def label(folder: Path, label: str, images: list[str]) -> None:
    find = _finder(found := RunFolder(folder).predictions(), Path.cwd())
    rows = [find(image) for image in images]
    if None in rows:
        raise UserError(f"{images[rows.index(None)]} is none of the images of {folder}.")
    _add(folder, found, found["id"].iloc[rows].tolist(), label, "")


def _finder(found: pd.DataFrame, start: Path) -> Finder:
    pairs = zip(found["id"], found["path"], strict=True)
    return Finder([Entry(id_, path, "unlabelled", None, None) for id_, path in pairs], start)


def _add(folder: Path, found: pd.DataFrame, ids: list[str], label: str, source: str) -> None:
    file = folder / CORRECTIONS
    rows = [row for _, row in sheet.rows(file, relabel.CORRECTIONS)] if file.exists() else []
    labels = [*found["label"].dropna().unique(), *(sheet.unguarded(row["label"]) for row in rows)]
    label = next((known for known in labels if loosely(known) == loosely(label)), label.strip())
    find = _finder(found, folder.absolute())
    images = [find(sheet.unguarded(row["path"])) for row in rows]
    if source == BY_CLUSTER:
        single = {n for n, row in zip(images, rows, strict=True) if row.get("source") != BY_CLUSTER}
        ids = [id_ for id_ in ids if find(id_) not in single]
    replaced = set(map(find, ids))
    kept = [row for n, row in zip(images, rows, strict=True) if n not in replaced]
    added = [{"path": id_, "label": label, "source": source} for id_ in ids]
    write_csv(file, pd.DataFrame(kept + added))
    print(f"{len(ids)} images are now labelled '{label}' in {file}. Run again to learn from them.")
