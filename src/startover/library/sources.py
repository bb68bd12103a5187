"""From what a caller names, such as folders or a file of boxes, to readable images."""

import os
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from startover.datasets.boxes import listing
from startover.datasets.boxes.formats import holds_boxes
from startover.datasets.boxes.photos import in_shares
from startover.datasets.entries import EMPTY, Skipped
from startover.datasets.readable import Source, sift
from startover.datasets.tree import find_images
from startover.errors import UserError, listed
from startover.io.images import ImageFile, keeping

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def read_boxes(path: str | os.PathLike[str]) -> pd.DataFrame:
    """`id`, `path`, `box` and `label` of each box in COCO's, YOLO's, VOC's or MegaDetector's files.

    `embed` and a model's `predict` take the table, or some of its rows.
    """
    found = listing.read(Path(as_names(path)[0]))
    if skipped := [": ".join(each) for each in found.skipped if each.cause != EMPTY]:
        warnings.warn(f"These are left out:{listed(skipped)}", stacklevel=2)
    rows = [(each.id, each.path, str(found.boxes[each.id]), each.label) for each in found.entries]
    return pd.DataFrame(rows, columns=["id", "path", "box", "label"], dtype="str")


def as_names(paths: Paths) -> list[str]:
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise ValueError("There are no paths.")
    names = [os.path.abspath(os.path.expanduser(path)) for path in given]
    if absent := [name for name in names if not os.path.exists(name)]:
        raise UserError(f"There is no folder or file {absent[0]}.")
    return names


def sources_of(given: Paths | pd.DataFrame) -> tuple[list[Source], list[Skipped]]:
    """The images and boxes at or below these paths or in this table, and the other files."""
    if isinstance(given, pd.DataFrame):
        if not {"path", "box"} <= set(given) or given["box"].isna().any():
            raise ValueError("A table of boxes needs a path and a box in each row.")
        return list(map(_boxed, as_names(given["path"]), given["box"])), []
    sources, skipped = list[Source](), list[Skipped]()
    for path in map(Path, as_names(given)):
        if holds_boxes(path):
            found = listing.read(path)
            sources += [Source(each.path, found.boxes[each.id]) for each in found.entries]
            skipped += found.skipped
        else:
            paths, others = find_images(path)
            sources += map(Source, paths)
            skipped += others
    return sources, skipped


def _boxed(path: str, place: Any) -> Source:
    if not (box := in_shares(place.split() if isinstance(place, str) else place)):
        raise ValueError(f"The box {place} has no area within {path}.")
    return Source(path, box)


@contextmanager
def opening(sources: list[Source], size: int) -> Iterator[tuple[list[ImageFile], list[Skipped]]]:
    """The readable ones, and the other files. A large photo is decoded once."""
    with tempfile.TemporaryDirectory() as work, keeping(Path(work), size):
        hashes, others = sift(sources, Path(work, "hashes"), Path(work, "readable"), "The command")
        yield [ImageFile(hashes[each], each.path) for each in sources if each in hashes], others
