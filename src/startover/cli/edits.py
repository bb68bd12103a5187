"""Taking up what the user has typed into a run's corrections.csv and predictions.csv."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import pandas as pd

from startover.cli.folder import PREDICTIONS
from startover.cli.result import Result
from startover.datasets import sheet
from startover.datasets.corrections import Row, content_cell, content_of, read
from startover.datasets.names import loosely
from startover.errors import UserError
from startover.io.files import same_content, writing
from startover.io.tables import read_table

LOCK = ".snakemake/corrections.lock"
COLUMNS = sheet.Columns((("id",), ("label",), ("confidence",)), ())


def take_up_edits(result: Result) -> None:
    """Tie each new row of the corrections to the photo that the last result had under its path."""
    if result.exists():
        last = result.last()
        tie(result, last)
        if typed := _typed_labels(result, read_table(result.folder / "predictions.parquet")):
            add(result, last, typed, "")
            names = ", ".join(sorted(set(typed.values())))
            print(f"{len(typed)} labels from {PREDICTIONS} are now corrections: {names}")
            result.show(last)


def tie(result: Result, images: pd.DataFrame) -> None:
    rows, find = result.rows(), result.finder(images, result.folder.absolute())
    loose = [(row, find(row["path"])) for row in rows if not content_of(row)]
    found = [(row, images["hash"][place]) for row, place in loose if place is not None]
    for row, image in found:
        row["content"] = content_cell(image, row["path"]) if image else ""
    if found:
        result.save_rows(rows)


def add(result: Result, last: pd.DataFrame, labels: Mapping[int, str], source: str) -> None:
    """Append the rows of one action, which `undo` takes back together."""
    rows = result.rows()
    action, added = str(1 + max(actions(rows), default=0)), []
    for place, label in labels.items():
        path, image = last["id"][place], last["hash"][place]
        content = content_cell(image, path) if image else ""
        added.append(
            {"path": path, "label": label, "source": source, "action": action, "content": content}
        )
    result.save_rows([*rows, *added])


def actions(rows: Sequence[Row]) -> list[int]:
    """0 for a row that no command wrote."""
    numbers = (loosely(row.get("action", "")) for row in rows)
    return [int(number) if number.isdecimal() else 0 for number in numbers]


def _typed_labels(result: Result, shown: pd.DataFrame) -> dict[int, str]:
    """By the row of `shown`. A file with any other edit is kept as a copy."""
    file = result.folder / PREDICTIONS
    try:
        rows = [row for _, row in read(file, COLUMNS)]
    except UserError as error:
        return _keep(file, f"it cannot be read ({error})") if file.exists() else {}
    places = {id_: place for place, id_ in enumerate(shown["id"])}
    ours = shown.round(4).astype("str").fillna("").to_dict("records")
    pairs = [(places.get(row["id"]), row) for row in rows]
    if any(p is None or not _same(row["confidence"], ours[p]["confidence"]) for p, row in pairs):
        return _keep(file, "its rows are not those of the present result")
    changed = {
        p: row["label"]
        for p, row in pairs
        if p is not None and not _same(row["label"], ours[p]["label"])
    }
    given = shown.query("source == 'given'").groupby("label").groups if "source" in shown else {}
    if any(len(members) > 1 and changed.keys() >= set(members) for members in given.values()):
        return _keep(file, "a whole class has another name in it, perhaps from a spreadsheet")
    cells = (
        (cell, ours[p].get(key, ""))
        for p, row in pairs
        if p is not None
        for key, cell in row.items()
        if key not in ("label", "doubtful")
    )
    if not all(_same(*pair) for pair in cells):
        _keep(file, "it has other edits than labels")
    return changed


def _same(typed: str, written: str) -> bool:
    """A spreadsheet saves 007 as 7, and 0.5 perhaps as 0,5."""
    with suppress(ValueError):
        if float(typed.replace(",", ".")) == float(written):
            return True
    return loosely(typed) == loosely(written)


def _keep(file: Path, reason: str) -> dict[int, str]:
    copies = (file.with_stem(f"{file.stem}-edited-{number}") for number in count(1))
    copy = next(each for each in copies if not each.exists() or same_content(each, file))
    with writing(copy):
        shutil.copyfile(file, copy)
    print(f"Your {file.name} is kept as {copy}, because {reason}.")
    return {}
