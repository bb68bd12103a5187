"""GCD's protocol: from a benchmark's two splits to labelled, unlabelled and validation images."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from startover.datasets.entries import Entry, Listing, Sizes
from startover.datasets.split import labelled_half
from startover.errors import UserError


class Row(NamedTuple):
    file: str  # relative to the folder of images; it becomes the id
    name: str  # of the class


def listing(images: Path, training: list[Row], test: list[Row], old: Collection[str]) -> Listing:
    """`training` must be in the benchmark's own order, on which the labelled half depends."""
    if len({row.file for row in training + test}) < len(training) + len(test):
        raise UserError(f"The lists of {images} name an image twice. Unpack the download again.")
    shown = labelled_half(np.array([row.name in old for row in training], bool))
    entries = [
        Entry(file, f"{images}/{file}", "labelled", name, None)
        if labelled
        else Entry(file, f"{images}/{file}", "unlabelled", None, name)
        for (file, name), labelled in zip(training, shown, strict=True)
    ]
    entries += [
        Entry(file, f"{images}/{file}", "validation", name, None)
        for file, name in test
        if name in old
    ]
    classes = len({row.name for row in training})
    tests = tuple(Entry(file, f"{images}/{file}", "test", None, name) for file, name in test)
    return Listing(entries, images, classes, Sizes(len(training), len(test), classes), tests=tests)


def require(folder: Path, *names: str, layout: str, expected: str) -> None:
    if missing := [name for name in names if not (folder / name).exists()]:
        raise UserError(
            f"{folder} lacks {', '.join(missing)}. With layout: {layout}, path must be {expected}."
        )


def pairs(path: Path) -> Iterator[tuple[int, str, str]]:
    """The number of each line that is not empty, its first word, and the rest."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, 1):
        cells = line.strip().split(maxsplit=1)
        if len(cells) == 1:
            raise UserError(f"{path}, line {number}: expected an image and a value: {line!r}")
        if cells:
            yield number, cells[0], cells[1]


def ranked(rows: list[Row], ranks: Collection[int]) -> set[str]:
    """The classes at these places in the sorted list of names."""
    return {name for rank, name in enumerate(sorted({row.name for row in rows})) if rank in ranks}
