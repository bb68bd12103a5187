"""Reading a table as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from startover.errors import UserError

SEPARATORS = ",;\t|"
HEADER_LINES = 100  # a title and notes may stand above the header
WORKBOOKS, RECORDS = (".xlsx", ".xlsm", ".xls", ".ods"), (".jsonl", ".json", ".parquet")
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


def rows(file: Path, columns: Columns, advice: str = "") -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and the cells of each row that is not empty."""
    lines = _lines(file, columns)
    start, separator, typed = _header(file, lines, columns, advice)
    header = _names(typed)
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


def spellings(file: Path, columns: Columns) -> dict[str, str]:
    """The header's cells as they were typed, by the names that `rows` gives them."""
    typed = _header(file, _lines(file, columns), columns, "")[2]
    return dict(zip(_names(typed), map(str.strip, typed), strict=True))


def _lines(file: Path, columns: Columns) -> list[str]:
    if not file.is_file():
        raise UserError(f"{file} is not a file. A CSV file is expected there.")
    if file.stat().st_size > MAX_BYTES:
        raise UserError(f"{file} is larger than 1 GiB, the limit for a table of images.")
    if file.suffix.lower() in WORKBOOKS + RECORDS:
        return _as_csv(file, columns)
    try:
        return io.StringIO(file.read_text(encoding="utf-8-sig")).readlines()
    except UnicodeDecodeError as error:
        raise UserError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _as_csv(file: Path, columns: Columns) -> list[str]:
    """Of a workbook, the one sheet that has these columns."""
    import pandas as pd  # here, because the workflow imports this module at every start

    suffix = file.suffix.lower()
    try:
        if suffix in WORKBOOKS:
            cells = {"header": None, "dtype": str, "keep_default_na": False}
            tables = pd.read_excel(file, sheet_name=None, engine="calamine", **cells)
        elif suffix == ".parquet":
            tables = {"": pd.read_parquet(file, dtype_backend="numpy_nullable")}
        else:
            lines = suffix == ".jsonl"
            tables = {"": pd.read_json(file, lines=lines, dtype=False).convert_dtypes()}
    except Exception as error:  # these readers raise many kinds on a damaged file
        raise UserError(f"Cannot read {file}: {error}") from error
    texts = {
        name: table.to_csv(index=False, header=suffix in RECORDS) for name, table in tables.items()
    }
    sheets = {name: io.StringIO(text).readlines() for name, text in texts.items()}
    fitting = [
        name
        for name, lines in sheets.items()
        if any(columns.found_in(_names(c)) for *_, c in _candidates(lines))
    ]
    if len(fitting) > 1:
        raise UserError(
            f"{file}: the sheets {fitting[0]} and {fitting[1]} both list images. Keep one."
        )
    return sheets[next(iter(fitting or sheets))]


def _candidates(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each of the first lines with its number, split at each separator."""
    for number, line in enumerate(lines[:HEADER_LINES], 1):
        typed = line[: csv.field_size_limit()]
        for separator in SEPARATORS:
            yield (
                number,
                separator,
                next(csv.reader([typed], delimiter=separator, skipinitialspace=True)),
            )


def _header(
    file: Path, lines: list[str], columns: Columns, advice: str
) -> tuple[int, str, list[str]]:
    """The number of the header's line, its separator and its cells."""
    fitting = [
        each for each in _candidates(lines) if each[2][1:] and columns.found_in(_names(each[2]))
    ]
    if fitting:  # a title may hold one of the names too
        number, separator, cells = max(
            fitting, key=lambda each: len({*_names(each[2])} & {*columns.names})
        )
        if twice := [name for name in columns.names if _names(cells).count(name) > 1]:
            raise UserError(f"{file}, line {number}: two columns are named {twice[0]}.")
        return number, separator, cells
    widest = max((cells for *_, cells in _candidates(lines)), key=len, default=[])
    found = ", ".join(cell.strip()[:40] for cell in widest[:20]) or "none"
    remedy = advice or f"It needs a header with the columns {columns}."
    raise UserError(f"{file} has no header that we know. Its columns seem to be: {found}. {remedy}")
