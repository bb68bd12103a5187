"""What a log's actions make of a dataset's labels. A run and a folder's state both ask this."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from startover.datasets.entries import Entry
from startover.datasets.log import (
    BY_CLUSTER,
    CHECKED,
    EXCLUDED,
    GIVEN,
    KEPT,
    RESTORED,
    SINGLE,
    Action,
    Item,
)
from startover.datasets.names import Finder, loosely

YIELDS_TO = {BY_CLUSTER: (GIVEN, SINGLE, CHECKED), KEPT: (GIVEN, SINGLE, CHECKED, BY_CLUSTER)}


class Images:
    """Finds the rows that a statement is about. A typed path starts at `folder`."""

    def __init__(
        self, entries: Sequence[Entry], hashes: Sequence[str], folder: Path, *, embedded: bool
    ) -> None:
        self.entries, self.folder, self.embedded = entries, folder, embedded
        self.hashes = [image or entry.id for entry, image in zip(entries, hashes, strict=True)]
        self.identities = [entry.id for entry in entries] if embedded else self.hashes
        self.classes = {entry.label for entry in entries if entry.label}
        self.copies = _rows_of(self.hashes)
        self._rows = _rows_of(self.identities) if embedded else self.copies

    @cached_property
    def find(self) -> Finder:
        return Finder(self.entries, self.folder)

    def rows(self, identities: Iterable[str]) -> np.ndarray:
        return np.array([row for each in identities for row in self._rows.get(each, ())], np.int64)

    def alike(self, item: Item) -> list[int]:
        """The image and its identical copies. Embeddings that were computed anew go by id."""
        if item.content in self.copies or (item.content and not self.embedded):
            return self.copies.get(item.content, [])
        return [] if (row := self.find(item.path)) is None else self.copies[self.hashes[row]]

    def file(self, item: Item, among: np.ndarray) -> list[int]:
        """The very file. If it has moved, that is one of the copies marked in `among`."""
        copies = self.alike(item)
        if own := [row for row in copies if self.entries[row].id == item.path]:
            return own
        if not item.content:
            return [row for row in copies if row == self.find(item.path)]
        left = [row for row in copies if among[row]]
        left.sort(key=lambda row: self.entries[row].label not in (item.given or ()))
        left.sort(key=lambda row: Path(self.entries[row].id).name == Path(item.path).name)
        return left[-1:] if len(left) > item.spared else []

    def refiled(self, item: Item, row: int) -> bool:
        """Whether the dataset has given it another class since, which is then the later word.

        If its earlier class is gone, a whole folder has merely been renamed.
        """
        now = self.entries[row].label
        return bool(now and item.given is not None and now not in item.given) and (
            self.classes.issuperset(item.given or ())
        )


class Apart(NamedTuple):
    home: str
    other: str
    rows: np.ndarray  # which are not of the `other` group


class Said(NamedTuple):
    """(N,) arrays, and what belongs to no single row."""

    labels: np.ndarray  # each row's group, or ""
    sources: np.ndarray
    excluded: np.ndarray
    vouched: np.ndarray  # whether the label was given again after the model had doubted it
    apart: list[Apart]
    absent: list[Item]  # whose image the dataset lacks


def apply(actions: Iterable[Action], images: Images) -> Said:
    """A later action wins, but the naming of a cluster overrules no label of a single image."""
    labels = np.array([entry.label or "" for entry in images.entries], object)
    sources = np.where(labels == "", "", GIVEN).astype(object)
    excluded, vouched = np.zeros((2, len(labels)), bool)
    said = Said(labels, sources, excluded, vouched, [], [])
    for action in actions:
        if action.old:
            _rename(said, action.old, action.new)
        for item in _spelt(action.items, said):
            _take(item, said, images)
        said.apart.extend(Apart(a, b, images.rows(members)) for a, b, members in action.apart)
    return said


def _rename(said: Said, old: str, new: str) -> None:
    said.labels[said.labels == old] = new
    renamed = (Apart(new if a == old else a, new if b == old else b, r) for a, b, r in said.apart)
    said.apart[:] = [each for each in renamed if each.home != each.other]


def _spelt(items: list[Item], said: Said) -> list[Item]:
    """A row that was typed gets the spelling of the class that it means."""
    if all(item.given is not None for item in items):
        return items
    exact = dict.fromkeys(said.labels)
    known = {loosely(name): name for name in exact}
    return [
        i if i.label in exact else i._replace(label=known.setdefault(loosely(i.label), i.label))
        for i in items
    ]


def _take(item: Item, said: Said, images: Images) -> None:
    if item.source == EXCLUDED:
        said.excluded[images.file(item, ~said.excluded)] = True
        return
    copies = images.alike(item)
    if item.source not in YIELDS_TO and said.excluded[copies].any():
        said.excluded[images.file(item._replace(spared=0), said.excluded)] = False
    if item.source == RESTORED:
        return
    if not copies and item.source != KEPT:
        said.absent.append(item)
    for row in copies:
        if said.sources[row] not in YIELDS_TO.get(item.source, ()) and not images.refiled(
            item, row
        ):
            same = said.vouched[row] and said.labels[row] == item.label
            said.vouched[row] = same or (item.suspect and item.was == item.label)
            said.labels[row], said.sources[row] = item.label, item.source if item.label else ""


def corrected(entries: Sequence[Entry], said: Said) -> list[Entry]:
    """With these labels, and without the excluded ones. A row that was set aside stays so."""
    found = []
    for entry, label, excluded in zip(entries, said.labels, said.excluded, strict=True):
        if label and entry.split != "validation":
            entry = entry._replace(split="labelled", truth=None)
        elif not label:
            entry = entry._replace(split="unlabelled")
        found += [] if excluded else [entry._replace(label=label or None)]
    return found


def _rows_of(keys: Sequence[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return dict(rows)
