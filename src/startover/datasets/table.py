"""A table of images: ours, with path, label and perhaps truth, or another tool's."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from startover.datasets import sheet
from startover.datasets.classes import Choices, means_no_class, settle
from startover.datasets.entries import Entry, Listing
from startover.datasets.names import composed, loosely, resolve
from startover.datasets.parts import part_of, set_aside
from startover.datasets.tree import find_images
from startover.errors import UserError

PATHS: tuple[str, ...] = (
    "path",
    "file_name",
    "filename",
    "file",
    "file_path",
    "filepath",
    "image",
    "image_path",
)
PATHS += ("image_name", "img", "photo", "image_id", "id")
LABELS = (
    "label",
    "labels",
    "class",
    "class_name",
    "category",
    "choice",
    "target",
    "species",
    "breed",
)
COLUMNS = sheet.Columns((PATHS,), (*LABELS, "truth"))
ADVICE = "Name the two of the path and the label, with --columns PATH LABEL or the key `columns`."
LABEL_STUDIO = re.compile(r"/data/upload/\d+/(?:[0-9a-f]{8}-)?|/data/local-files/\?d=")

Rows = list[tuple[int, dict[str, str]]]


def read(file: Path, choices: Choices = Choices()) -> Listing:  # noqa: B008
    named = [name.strip().lower() for name in choices.columns]
    wanted = sheet.Columns(tuple((name,) for name in named), ("truth",)) if named else COLUMNS
    rows = list(sheet.rows(file, wanted, advice=ADVICE))
    if not rows:
        raise UserError(f"{file} lists no image.")
    column = named[0] if named else _path_column(file, rows)
    labels = [row[named[1]] for _, row in rows] if named else _labels(file, rows, column)
    truths = [composed(row.get("truth", "")) for _, row in rows]
    classes, notes = settle(map(composed, labels), choices, file)
    known = {loosely(name): name for name in classes.values() if name}
    finder = _Files(file.parent, by_name=column != "path" or bool(named))
    entries: dict[str, Entry] = {}
    lines: dict[str, int] = {}
    parts = []
    for (line, row), typed, truth in zip(rows, labels, truths, strict=True):
        if not (row[column] or typed or truth):  # a row with only a number or a note
            continue
        if not row[column]:
            raise UserError(f"{file}, line {line}: the path is empty.")
        path = finder.find(row[column], f"{file}, line {line}")
        id_ = os.path.relpath(path, file.parent)
        if lines.setdefault(id_, line) != line:
            raise UserError(f"{file}, lines {lines[id_]} and {line} both list {id_}. Keep one.")
        if label := classes[composed(typed)]:
            entries[id_] = Entry(id_, path, "labelled", label, None)
        else:
            absent = means_no_class(truth, choices) or not classes.get(truth, True)
            hidden = (
                None if absent else classes.get(truth) or known.setdefault(loosely(truth), truth)
            )
            entries[id_] = Entry(id_, path, "unlabelled", None, hidden)
        parts.append(part_of(row.get("split", ""), f"{file}, line {line}"))
    listing = Listing(list(entries.values()), file.parent, None, notes=tuple(notes))
    return set_aside(listing, parts, file)


def _unclear(file: Path, rows: Rows, problem: str) -> UserError:
    columns = ", ".join(filter(None, rows[0][1]))
    return UserError(f"{file}: {problem}. Its columns are: {columns}. {ADVICE}")


def _path_column(file: Path, rows: Rows) -> str:
    """An `id` counts only where no other column names files."""
    found = [name for name in PATHS if name in rows[0][1]]
    found = [name for name in found if not name.endswith("id")] or found
    if "path" not in found and len(found) > 1:
        raise _unclear(file, rows, f"both {found[0]} and {found[1]} may name the images")
    return found[0]


def _labels(file: Path, rows: Rows, column: str) -> list[str]:
    header, cells = rows[0][1], [row for _, row in rows]
    if {
        "label",
        "cluster",
        "confidence",
    } <= header.keys():  # predictions of ours, which are no labels
        if "split" not in header:
            raise _unclear(file, rows, "its labels are predictions, which may be wrong")
        return [
            sheet.unguarded(row["label"]) * (row["split"].lower() == "labelled") for row in cells
        ]
    found = [name for name in LABELS if name in header]
    if "label" in found or len(found) == 1:
        if several := [line for line, row in rows if row[found[0]].startswith(('{"', '["'))]:
            raise UserError(f"{file}, line {several[0]}: an image can have only one label.")
        return [row[found[0]] for row in cells]
    others = [name for name in header if name and name != column]
    if (
        found
        or len(others) < 2
        or any(row[name] not in ("0", "1") for row in cells for name in others)
    ):
        raise _unclear(file, rows, "it is not plain which column holds the labels")
    marked = [[name for name in others if row[name] == "1"] for row in cells]  # as Roboflow writes
    if several := [line for (line, _), names in zip(rows, marked, strict=True) if names[1:]]:
        raise UserError(f"{file}, line {several[0]}: an image can have only one label.")
    spelt = sheet.spellings(file, COLUMNS)
    return [spelt[names[0]] if names else "" for names in marked]


class _Files:
    """Other tools list an image by its name, with or without suffix, or by an upload's address."""

    def __init__(self, folder: Path, *, by_name: bool) -> None:
        self.folder, self.by_name = folder, by_name

    @cached_property
    def _named(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in find_images(self.folder)[0]:
            name = composed(os.path.basename(path))
            for form in {name, os.path.splitext(name)[0]}:
                found[form].append(path)
        return found

    def find(self, typed: str, place: str) -> str:
        path, uploaded = resolve(self.folder, typed), LABEL_STUDIO.search(typed)
        if not self.by_name or os.path.isfile(path) or ("/" in typed and not uploaded):
            return path
        tail = composed(unquote(typed[uploaded.end() :]) if uploaded else typed)
        found = self._named.get(os.path.basename(typed)) or self._named.get(
            os.path.basename(tail), []
        )
        found = [each for each in found if each.endswith(f"/{tail}")] or found
        if len(found) > 1:
            raise UserError(
                f"{place}: '{typed}' may be {found[0]} or {found[1]}. List it by its path."
            )
        return found[0] if found else path
