"""Taking up what the user has typed into a run's corrections.csv and predictions.csv."""

import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import wraps
from itertools import count
from pathlib import Path
from typing import TypeVar

import pandas as pd

from startover.curation.folder import CORRECTIONS, PREDICTIONS
from startover.curation.result import Result
from startover.datasets import sheet
from startover.datasets.corrections import (
    BY_CLUSTER,
    EXCLUDED,
    RENAME,
    RESTORED,
    Row,
    content_cell,
    content_of,
    kind,
    read,
)
from startover.datasets.names import composed, loosely
from startover.errors import UserError
from startover.io.files import same_content, writing
from startover.io.tables import guarded, read_table
from startover.runtime.locks import waiting_for

# The first is held while the predictions are written, which may take a second. The other is held
# only while corrections.csv changes, so that an action on the review page never waits long.
LOCK, ROWS_LOCK = ".snakemake/corrections.lock", ".snakemake/rows.lock"
LONGEST_NAME = 1000
Outcome = TypeVar("Outcome")
COLUMNS = sheet.Columns((("id",), ("label",), ("confidence",)), ())


def _changing_rows(edit: Callable[..., Outcome]) -> Callable[..., Outcome]:
    @wraps(edit)
    def locked(result: Result, *arguments: object) -> Outcome:
        with waiting_for(result.folder / ROWS_LOCK):
            return edit(result, *arguments)

    return locked


def take_up_edits(result: Result) -> None:
    """Tie each new row of the corrections to the photo that the last result had under its path."""
    if result.exists():
        last = result.last()
        tie(result, last)
        if typed := _typed_labels(result, read_table(result.folder / "predictions.parquet")):
            add(result, last, typed, "")
            names = ", ".join(sorted(set(typed.values())))
            print(f"{len(typed)} labels from {PREDICTIONS} are now corrections: {names}")
            result.show(result.current())


@_changing_rows
def tie(result: Result, table: pd.DataFrame) -> None:
    rows = result.rows()
    if not (untied := [row for row in rows if not content_of(row) and kind(row) != RENAME]):
        return
    find = result.finder(table, result.folder.absolute())
    loose = [(row, find(row["path"])) for row in untied]
    found = [(row, table["hash"][place]) for row, place in loose if place is not None]
    for row, image in found:
        row["content"] = content_cell(image, row["path"]) if image else ""
    if found:
        result.save_rows(rows)


@contextmanager
def editing(folder: Path) -> Iterator[tuple[Result, pd.DataFrame]]:
    """The folder's result and its table as it shows now. Afterwards it shows the edit too."""
    result = Result(folder)
    result.last()
    with waiting_for(folder / LOCK):
        take_up_edits(result)
        yield result, result.corrected(result.current(), result.rows())
        result.show(result.current())


def add(
    result: Result,
    last: pd.DataFrame,
    labels: Mapping[int, str],
    source: str,
    named: Collection[int] = (),
) -> None:
    """Give these rows of the table their labels. Those in `named` get theirs as a cluster."""
    paths, hashes = (last[column].iloc[list(labels)].tolist() for column in ("id", "hash"))
    added = [
        {
            "path": path,
            "label": label,
            "source": BY_CLUSTER if place in named else source,
            "content": image and content_cell(image, path),
        }
        for (place, label), path, image in zip(labels.items(), paths, hashes, strict=True)
    ]
    _append(result, added)


def rename(result: Result, old: str, new: str) -> None:
    _append(result, [{"path": old, "label": new, "source": RENAME, "content": ""}])


@_changing_rows
def _append(result: Result, added: list[Row]) -> None:
    """The rows of one action, which `undo` takes back together."""
    rows = result.rows()
    action = {"action": str(1 + max(actions(rows), default=0))}
    result.save_rows([*rows, *(row | action for row in added)])


@_changing_rows
def undo(result: Result) -> str:
    """Take back the last action, and say what it was."""
    rows = result.rows()
    numbers = actions(rows)
    if not (latest := max(numbers, default=0)):
        own = f" The rows of {result.folder / CORRECTIONS} are your own." * bool(rows)
        raise UserError(f"There is nothing to undo.{own}")
    last = [row for row, action in zip(rows, numbers, strict=True) if action == latest]
    result.save_rows([row for row, action in zip(rows, numbers, strict=True) if action != latest])
    labels = ", ".join(sorted({f"'{row['label']}'" for row in last}))
    undone = {
        RENAME: f"that '{last[0]['path']}' is {labels}",
        EXCLUDED: f"the exclusion of {images(len(last))}",
        RESTORED: f"the return of {images(len(last))}",
    }
    return f"Took back {undone.get(kind(last[0]), f'the label {labels} of {images(len(last))}')}."


def images(count: int) -> str:
    return f"{count:,} image{'s' * (count != 1)}"


def class_name(typed: str, known: Collection[str]) -> str:
    """As a known class is spelt, if it is one."""
    if re.search(r"[\x00-\x1f\x85\u2028\u2029\ud800-\udfff]", typed):
        raise UserError(
            f"A class's name cannot hold a line break or a control character: {typed!r}"
        )
    if len(typed) > LONGEST_NAME:
        raise UserError(f"A class's name may have {LONGEST_NAME} characters, not {len(typed):,}.")
    typed = composed(typed.strip())
    return (
        typed
        if typed in known
        else {loosely(each): each for each in known}.get(loosely(typed), typed)
    )


def actions(rows: Sequence[Row]) -> list[int]:
    """0 for a row that no command wrote."""
    numbers = (loosely(row.get("action", "")) for row in rows)
    return [int(number) if number.isdecimal() else 0 for number in numbers]


def _typed_labels(result: Result, shown: pd.DataFrame) -> dict[int, str]:
    """By the row of `shown`. A file with any other edit is kept as a copy."""
    file = result.folder / PREDICTIONS
    with suppress(OSError, UnicodeError):
        if file.read_text("utf-8-sig") == guarded(shown.round(4)).to_csv(index=False):
            return {}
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
        if key not in ("label", "doubtful", "outlier", "suspect")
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
