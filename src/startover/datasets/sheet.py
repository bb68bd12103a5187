"""Reading a CSV file as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from startover.errors import UserError

SEPARATORS = ",;\t|"
HEADER_LINES = 100  # a title and notes may stand above the header
MAX_BYTES = 2**30


class Columns(NamedTuple):
    required: tuple[tuple[str, ...], ...]  # one of each group
    optional: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [name for group in (*self.required, self.optional) for name in group]

    def found_in(self, header: list[str]) -> bool:
        return all(any(name in header for name in group) for group in self.required)

    def __str__(self) -> str:
        return " and ".join(" or ".join(group) for group in self.required)


def unguarded(text: str) -> str:
    """Without the quote that our CSV files put before text that looks like a formula."""
    return re.sub(r"^'(?=[=+\-@])", "", text)


def rows(file: Path, columns: Columns) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and the cells of each row that is not empty."""
    lines = _lines(file)
    start, separator, header = _header(file, lines, columns)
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
            values = [row.get(name, "") for name in columns.names]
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
        raise UserError(f"{file} is not a file. A CSV file is expected there.")
    if file.stat().st_size > MAX_BYTES:
        raise UserError(f"{file} is larger than 1 GiB, the limit for a table of images.")
    try:
        return io.StringIO(file.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _header(file: Path, lines: list[str], columns: Columns) -> tuple[int, str, list[str]]:
    """The number of the header's line, its separator and its names."""
    for number, line in enumerate(lines[:HEADER_LINES], 1):
        for separator in SEPARATORS:
            typed = line[: csv.field_size_limit()]
            header = _names(next(csv.reader([typed], delimiter=separator, skipinitialspace=True)))
            if columns.found_in(header):
                if twice := [name for name in columns.names if header.count(name) > 1]:
                    raise UserError(f"{file}, line {number}: two columns are named {twice[0]}.")
                return number, separator, header
    example = ",".join(group[0] for group in columns.required)
    raise UserError(f"{file} has no header with the columns {columns}. Add one: {example}")
