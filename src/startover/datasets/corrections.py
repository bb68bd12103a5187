"""A user's corrections of labels. Each belongs to an image's content, wherever its file goes."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from startover.datasets import sheet
from startover.datasets.entries import Entry, Skipped
from startover.datasets.names import Finder, composed, loosely
from startover.io.files import digest

COLUMNS = sheet.Columns((("path",), ("label",)), ("source", "content"))
# In the column `source`. The row came from naming a cluster; its image takes no part; it takes part
# again, as it did before; or the row gives the class in its `path` another name.
BY_CLUSTER, EXCLUDED, RESTORED, RENAME = "cluster", "excluded", "restored", "rename"

Row = dict[str, str]


def content_cell(image: str, path: str) -> str:
    """The image's hash, tied to the row's path: a row copied with a new path is another image's."""
    return f"{image}-{digest(path)[:4]}"


def content_of(row: Row) -> str | None:
    image, cell = row.get("content", "").lower().partition("-")[0], row.get("content", "").lower()
    return image if cell == content_cell(image, row["path"]) else None


def read(file: Path, columns: sheet.Columns = COLUMNS) -> list[tuple[int, Row]]:
    """The rows of a table that we wrote and the user may have edited, with their line numbers."""
    rows = sheet.rows(file, columns)
    return [(line, {key: sheet.unguarded(cell) for key, cell in row.items()}) for line, row in rows]


def deciding(
    rows: Sequence[tuple[int, Row]], entries: Sequence[Entry], hashes: Sequence[str], file: Path
) -> tuple[dict[int, Row], list[Skipped]]:
    """The row that decides each corrected entry, and the rows whose image is absent.

    A later row wins. One from naming a cluster yields to a single one, and to a given label.
    A renaming holds for the dataset's own labels and for earlier rows.
    """
    find, copies = cache(lambda: Finder(entries, file.parent)), defaultdict(list)
    for place, content in enumerate(hashes):
        copies[content].append(place)
    decided: dict[int, Row] = {}
    excluded: dict[int, Row] = {}
    skipped, name = [], file.name.lstrip(".")  # a run reads a hidden copy
    for line, row in rows:
        if kind(row) == RENAME:
            decided |= _renamed(row, entries, decided)
            continue
        image = content_of(row)
        found = None if image in copies else find()(row["path"])
        places = copies.get(image or (hashes[found] if found is not None else "-"), [])
        if not places:
            cause = f"line {line} of {name} names no image of the dataset"
            if found is not None:
                cause = f"line {line} of {name} is about another photo that had this name"
            skipped.append(Skipped(row["path"], cause))
        for place in places:
            single = place in decided and not by_cluster(decided[place])
            if kind(row) == EXCLUDED:
                excluded[place] = row
            elif by_cluster(row):
                decided |= {} if single or entries[place].label else {place: row}
            else:
                excluded.pop(place, None)
                decided |= {} if kind(row) == RESTORED else {place: row}
    return decided | excluded, skipped


def _renamed(row: Row, entries: Sequence[Entry], decided: dict[int, Row]) -> dict[int, Row]:
    own = {p: row | {"label": entry.label} for p, entry in enumerate(entries) if entry.label}
    rows = {
        p: each for p, each in (own | decided).items() if each["label"] == composed(row["path"])
    }
    return {place: each | {"label": row["label"] or each["label"]} for place, each in rows.items()}


def kind(row: Row) -> str:
    return row.get("source", "").lower()


def by_cluster(row: Row) -> bool:
    return kind(row) == BY_CLUSTER


def correct(entries: list[Entry], decided: dict[int, Row]) -> list[Entry]:
    """With these labels, spelt as the known classes are. An empty one removes the label."""
    renamed = {p for p, row in decided.items() if kind(row) == RENAME}
    names = [decided[p]["label"] if p in renamed else e.label for p, e in enumerate(entries)]
    exact = dict.fromkeys(filter(None, names))
    spellings = {loosely(name): name for name in exact}
    corrected = list(entries)
    for place, row in decided.items():
        label = composed(row["label"])
        if label and kind(row) != EXCLUDED:
            label = label if label in exact else spellings.setdefault(loosely(label), label)
            corrected[place] = entries[place]._replace(split="labelled", label=label, truth=None)
        else:
            corrected[place] = entries[place]._replace(split="unlabelled", label=None)
    return corrected
