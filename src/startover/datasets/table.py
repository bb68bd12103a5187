"""A CSV file with the columns path, label and, optionally, truth."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from startover.datasets.entries import Entry, Listing
from startover.errors import UserError

SEPARATORS = ",;\t|"
COLUMNS = ("path", "label", "truth")
HEADER_LINES = 100  # a title and notes may stand above the header
MAX_BYTES = 2**30


def read(file: Path) -> Listing:
    entries: dict[str, Entry] = {}
    lines: dict[str, int] = {}
    spellings: dict[str, tuple[str, int]] = {}
    for line, row in _rows(file):
        if not row["path"]:
            raise UserError(f"{file}, line {line}: the path is empty.")
        path = _resolve(file.parent, row["path"])
        id_ = os.path.relpath(path, file.parent)
        if lines.setdefault(id_, line) != line:
            raise UserError(f"{file}, lines {lines[id_]} and {line} both list {id_}. Keep one.")
        name = unicodedata.normalize("NFC", row["label"] or row.get("truth", ""))
        spelling, first = spellings.setdefault(_loosely(name), (name, line))
        if spelling != name:
            raise UserError(
                f"{file}: '{spelling}' (line {first}) and '{name}' (line {line}) differ only in "
                "letter case or a final .0. Spell them alike if they are one class, or rename one."
            )
        if row["label"]:
            entries[id_] = Entry(id_, path, "labelled", name, None)
        else:
            entries[id_] = Entry(id_, path, "unlabelled", None, name or None)
    return Listing(list(entries.values()), None)


def _loosely(name: str) -> str:
    """Equal for names that may be one class. pandas writes 3.0 into a column with empty cells."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", name.casefold())


def _resolve(folder: Path, typed: str) -> str:
    path = os.path.join(folder, os.path.expanduser(typed))
    if "\\" in path and not os.path.exists(path):  # typed on Windows
        path = path.replace("\\", "/")
    return os.path.normpath(path)


def _rows(file: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and the cells of each row that is not empty."""
    lines = _lines(file)
    start, separator, header = _header(file, lines)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    try:
        for raw in reader:
            line, cells = start + reader.line_num, [cell.strip() for cell in raw]
            if any(cells[len(header) :]):
                raise UserError(
                    f"{file}, line {line}: more cells than the header has. "
                    f"Put quotes around a name that contains {separator!r}."
                )
            row = dict(zip(header, cells + [""] * len(header), strict=False))
            values = [row.get(name, "") for name in COLUMNS]
            if any("\n" in value or "\0" in value for value in values):
                raise UserError(
                    f"{file}, line {line}: a cell holds a line break or a NUL. Is a quote open?"
                )
            if any(values) and _names(cells) != header:
                yield line, row
    except csv.Error as error:
        raise UserError(f"{file}, line {start + reader.line_num}: {error}.") from error


def _lines(file: Path) -> list[str]:
    if not file.is_file():
        raise UserError(f"{file} is not a file. With layout: table, path must name a CSV file.")
    if file.stat().st_size > MAX_BYTES:
        raise UserError(f"{file} is larger than 1 GiB, the limit for a table of images.")
    try:
        return io.StringIO(file.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _header(file: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of the header's line, its separator and its names."""
    for number, line in enumerate(lines[:HEADER_LINES], 1):
        for separator in SEPARATORS:
            typed = line[: csv.field_size_limit()]
            header = _names(next(csv.reader([typed], delimiter=separator, skipinitialspace=True)))
            if "path" in header and "label" in header:
                if twice := [name for name in COLUMNS if header.count(name) > 1]:
                    raise UserError(f"{file}, line {number}: two columns are named {twice[0]}.")
                return number, separator, header
    raise UserError(f"{file} has no header with the columns path and label. Add one: path,label")
