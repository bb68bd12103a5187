"""A CSV file with the columns path, label and, optionally, truth."""

import os
from pathlib import Path

from startover.datasets import sheet
from startover.datasets.entries import Entry, Listing
from startover.datasets.names import composed, loosely, resolve
from startover.errors import UserError

COLUMNS = sheet.Columns((("path",), ("label",)), ("truth",))


def read(file: Path) -> Listing:
    entries: dict[str, Entry] = {}
    lines: dict[str, int] = {}
    spellings: dict[str, tuple[str, int]] = {}
    for line, row in sheet.rows(file, COLUMNS):
        if not row["path"]:
            raise UserError(f"{file}, line {line}: the path is empty.")
        path = resolve(file.parent, row["path"])
        id_ = os.path.relpath(path, file.parent)
        if lines.setdefault(id_, line) != line:
            raise UserError(f"{file}, lines {lines[id_]} and {line} both list {id_}. Keep one.")
        name = composed(row["label"] or row.get("truth", ""))
        spelling, first = spellings.setdefault(loosely(name), (name, line))
        if spelling != name:
            raise UserError(
                f"{file}: '{spelling}' (line {first}) and '{name}' (line {line}) differ only in "
                "letter case, spacing or a final .0. Spell them alike, or rename one."
            )
        if row["label"]:
            entries[id_] = Entry(id_, path, "labelled", name, None)
        else:
            entries[id_] = Entry(id_, path, "unlabelled", None, name or None)
    return Listing(list(entries.values()), file.parent, None)
