"""Corrections as the rows of a CSV file: a user's own, or those of versions up to 0.5."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from startover.datasets import log, sheet
from startover.datasets.log import Action, Item
from startover.datasets.names import composed, loosely
from startover.errors import UserError, suggest
from startover.io.files import digest

COLUMNS = sheet.Columns((("path",), ("label",)), ("source", "content", "action", "check"))
RENAME = "rename"  # as a row's source: the class in its `path` gets another name
SOURCES = [log.SINGLE, log.CHECKED, log.BY_CLUSTER, log.KEPT, log.EXCLUDED, log.RESTORED, RENAME]

Row = dict[str, str]


def read_rows(file: Path, columns: sheet.Columns = COLUMNS) -> list[Row]:
    """Each has the number of its line too."""
    return [
        {key: sheet.unguarded(cell) for key, cell in row.items()} | {"": str(line)}
        for line, row in sheet.rows(file, columns)
    ]


def content_cell(image: str, path: str) -> str:
    """The image's hash, tied to the row's path: a row copied with a new path is another image's."""
    return image and f"{image}-{digest(path)[:4]}"


def item_of(row: Row, file: Path) -> Item:
    source, cell = row.get("source", "").lower() or log.SINGLE, row.get("content", "").lower()
    if source not in SOURCES:
        raise UserError(
            f"{file}, line {row['']}: '{source}' is no source. {suggest(source, SOURCES)}"
        )
    image = cell.partition("-")[0]
    content = image if cell == content_cell(image, row["path"]) else ""
    label = "" if source in (log.EXCLUDED, log.RESTORED) else composed(row["label"])
    return Item(row["path"], label, source, content)


def number_of(row: Row) -> int:
    """Of the action that wrote the row. 0 for one that the user wrote."""
    return int(number) if (number := loosely(row.get("action", ""))).isdecimal() else 0


def actions_of(rows: Iterable[Row], file: Path) -> list[Action]:
    """Rows with an action's number take its place. Any other follows the row above it."""
    actions, placed, latest = list[Action](), [], 0
    for row in rows:
        latest = max(latest, number_of(row))
        placed.append(((number_of(row) or latest, not number_of(row)), item_of(row, file)))
    placed.sort(key=lambda pair: pair[0])
    for (_, renames), pairs in groupby(placed, lambda pair: (pair[0], pair[1].source == RENAME)):
        items = [item for _, item in pairs]
        renamings = [Action(old=composed(i.path), new=i.label) for i in items if i.label]
        actions += renamings if renames else [Action(items=items)]
    return actions


def read_actions(file: Path) -> list[Action]:
    """Those in force, of a log or of a CSV file. One that lists a log adds its typed rows to it."""
    if not (logged := file.with_suffix(log.SUFFIX)).exists():
        return actions_of(read_rows(file), file)
    rows = read_rows(file) if file != logged and file.exists() else []
    typed = (row for row in rows if not row.get("check") and not number_of(row))
    return [*log.in_force(log.read_log(logged)).values(), *actions_of(typed, file)]
