"""`startover name` and `startover label`: both add rows to a run's corrections.csv."""

import os
from pathlib import Path

import pandas as pd

from startover.cli.folder import CORRECTIONS, RunFolder
from startover.datasets import relabel, sheet
from startover.errors import UserError
from startover.tables import write_csv


def name(folder: Path, cluster: int, label: str) -> None:
    """The doubtful members stay unlabelled, and the next run decides them."""
    found = RunFolder(folder).predictions().query("split == 'unlabelled'")
    members = found[found["cluster"] == cluster]
    if members.empty or not label.strip():
        numbers = ", ".join(map(str, sorted(set(found.loc[found["label"].isna(), "cluster"]))))
        raise UserError(f"Give a name, and the number of one of the report's clusters: {numbers}.")
    _add(folder, members.loc[~members["doubtful"], "path"].tolist(), label)


def label(folder: Path, label: str, images: list[str]) -> None:
    found = RunFolder(folder).predictions()
    paths = dict(zip(map(os.path.realpath, found["path"]), found["path"], strict=True))
    paths |= dict(zip(found["id"], found["path"], strict=True))
    chosen = [paths.get(os.path.realpath(image)) or paths.get(image) for image in images]
    if None in chosen:
        raise UserError(f"{images[chosen.index(None)]} is none of the images of {folder}.")
    _add(folder, list(map(str, chosen)), label)


def _add(folder: Path, paths: list[str], label: str) -> None:
    file = folder / CORRECTIONS
    rows = [row for _, row in sheet.rows(file, relabel.CORRECTIONS)] if file.exists() else []
    added = pd.DataFrame({"path": paths, "label": label.strip()})
    write_csv(file, pd.concat([pd.DataFrame(rows), added]).drop_duplicates("path", keep="last"))
    print(
        f"{len(paths)} images are now labelled '{label}' in {file}. Run again to learn from them."
    )
