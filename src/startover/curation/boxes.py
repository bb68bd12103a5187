"""Exporting a collection of boxes: its own format with the new labels, and each box's pixels."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from startover.curation.folder import choices_of
from startover.datasets.boxes.formats import open_documents, root_of
from startover.datasets.boxes.listing import read, rows_of
from startover.datasets.boxes.photos import Change
from startover.errors import UserError
from startover.io.images import ImageFile, decode

UNKNOWN = "unknown"  # the category of an outlier
LONGEST_NAME = 150


def crop_name(id_: str) -> str:
    """It has the photo's folders too, because cameras repeat their names."""
    photo, _, number = id_.rpartition("#")
    return f"{os.path.splitext(photo)[0][-LONGEST_NAME:]}#{number}"


def check_labels(dataset: Mapping[str, Any], table: pd.DataFrame) -> None:
    """An export must not undo a label that was changed in the user's files since the run."""
    labels = {e.id: e.label or "" for e in read(Path(dataset["path"]), choices_of(dataset)).entries}
    given = table.dropna(subset="given") if "hide" in dataset else table.fillna({"given": ""})
    for id_, label in zip(given["id"], given["given"], strict=True):
        if labels.get(id_, label) != label:
            raise UserError(
                f"{dataset['path']} has another label for {id_} than the last run read. "
                "Run `startover run` again first."
            )


def write_crop(file: ImageFile, target: Path) -> None:
    decode(file, upright=True).save(target, quality=95)


def write_back(
    source: Path, table: pd.DataFrame, target: Path, place: Callable[[str, Path], object]
) -> None:
    """Mirror the files of `source` in `target`, and `place` the photos among them.

    `table` has every box of the result, and its `name`, which is null if it is excluded.
    """
    documents = open_documents(source)
    root, changes = root_of(documents), defaultdict(list)
    names = table["name"].astype(object).where(table["name"].notna(), None)
    verdicts = map(Change, names, table["confidence"].fillna(0))
    found = dict(zip(zip(table["id"], table["box"], strict=True), verdicts, strict=True))
    for row in rows_of(documents, root):
        if change := found.pop((row.id, str(row.mark.box)), None):
            changes[row.document].append((row.mark, change))
    if found:
        raise UserError(
            f"{source} no longer has the box {min(found)[0]} as it was. "
            "Run `startover run` again first."
        )
    files = {file: text for each in documents for file, text in each.changed(changes[each]).items()}
    photos = {p.path for each in documents for p in each.photos if os.path.isfile(p.path)}
    root = Path(os.path.commonpath([root, *(file.parent for file in files)]))
    for path in [*files, *map(Path, photos)]:
        (mirrored := target / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
        mirrored.write_bytes(files[path]) if path in files else place(str(path), mirrored)
