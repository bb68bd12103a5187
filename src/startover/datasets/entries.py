"""What every layout's reader returns."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from startover.io.boxes import Box

Split = Literal["labelled", "unlabelled", "validation", "test"]
EMPTY = "empty: it has no box"  # the cause for leaving a photo out


class Entry(NamedTuple):
    id: str
    path: str
    split: Split
    label: str | None  # what training may know
    truth: str | None  # the hidden label of an unlabelled or a test image


class Sizes(NamedTuple):
    training: int
    test: int
    classes: int


class Skipped(NamedTuple):
    path: str
    cause: str


class Listing(NamedTuple):
    entries: list[Entry]
    root: Path  # each entry's id is its path from there
    classes: int | None  # old plus new, where the benchmark publishes it
    sizes: Sizes | None = None  # of a copy in a benchmark's layout
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()  # on names that are not taken as they are spelt
    tests: tuple[Entry, ...] = ()  # the test split, which only evaluation looks at
    boxes: Mapping[str, Box] = {}  # by id, if the entries are boxes
