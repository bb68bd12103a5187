"""A collection of boxes as a dataset, in which a row is a box."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from startover.datasets.boxes.formats import open_documents, root_of
from startover.datasets.boxes.photos import Document, Mark
from startover.datasets.classes import Choices, settle
from startover.datasets.entries import EMPTY, Entry, Listing, Skipped
from startover.datasets.names import composed, loosely
from startover.errors import UserError, listed

# What a detector calls a thing that it cannot name.
ANYTHING = ["animal", "unidentified animal", "no cv result"]
ANYTHING += ["object", "objects", "item", "thing", "foreground"]


class Row(NamedTuple):
    id: str  # the photo's, and the box's number in it
    path: str
    mark: Mark
    document: Document


def rows_of(documents: list[Document], root: Path) -> Iterator[Row]:
    counts = Counter[str]()
    for document in documents:
        for photo in document.photos:
            name = os.path.relpath(photo.path, root)
            for mark in photo.marks if os.path.isfile(photo.path) else ():
                counts[name] += 1
                yield Row(f"{name}#{counts[name]}", photo.path, mark, document)


def read(path: Path, choices: Choices = Choices()) -> Listing:  # noqa: B008
    """The entries are in the order of the files."""
    documents = open_documents(path)
    every = list(rows_of(documents, root := root_of(documents)))
    rows, skipped = [row for row in every if row.mark.box], {}
    boxed = {row.path for row in every}
    for photo in (photo for each in documents for photo in each.photos):
        if photo.path not in boxed:
            absent = "No such file or directory" * (not os.path.exists(photo.path))
            skipped[photo.path] = photo.problem or absent or EMPTY
    for row in every:
        if not row.mark.box:
            skipped[str(root / row.id)] = "the box has no area within its photo"
    if not rows:
        causes = listed(list(map(": ".join, skipped.items())))
        raise UserError(
            f"{path} has no box in a photo that exists. "
            f"Its place is beside the photos, or in a folder above them.{causes}"
        )
    literal = set(map(loosely, choices.literal))
    unnamed = [*choices.unlabelled, *(name for name in ANYTHING if loosely(name) not in literal)]
    labels = [composed(row.mark.label) for row in rows]
    classes, notes = settle(labels, choices._replace(unlabelled=unnamed), path)
    entries = [
        Entry(
            row.id, row.path, "labelled" if classes[label] else "unlabelled", classes[label], None
        )
        for row, label in zip(rows, labels, strict=True)
    ]
    left_out = tuple(map(Skipped._make, skipped.items()))
    boxes = {row.id: row.mark.box for row in rows if row.mark.box}
    return Listing(entries, root, None, skipped=left_out, notes=tuple(notes), boxes=boxes)
