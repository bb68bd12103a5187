"""corrections.csv and predictions.csv: how they show the state, and what was typed into them.

Each row's `check` tells when it was written, and with which path and label. So an edit is known as
such however the file was sorted or retyped, and however old the copy is that it was made in.
"""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from startover.curation import retyping
from startover.curation.state import State
from startover.datasets import sheet
from startover.datasets.correction_rows import RENAME, Row, content_cell, item_of, number_of
from startover.datasets.log import KEPT, SINGLE, Action, Item, in_force, is_unnamed, title
from startover.datasets.manifest import FLAGS
from startover.errors import UserError

SHOWN = ["id", "path", "box", "cluster", "label", "confidence", "split", "doubtful", "source"]
SHOWN += [*FLAGS, "change"]
PREDICTED = sheet.Columns((("id",), ("label",), ("confidence",)), ("check",))
CORRECTED = ["path", "label", "source", "content", "action", "check"]
CHECK = re.compile(r"[pc](\d+)x([0-9a-f]{4})-([0-9a-f]{8})-([0-9a-f]{8})")


class Typed(NamedTuple):
    """What a person has done to a file, each thing with a mark by which the log knows it."""

    items: list[tuple[str, Item]] = []  # noqa: RUF012
    withdrawn: list[tuple[str, tuple[int, str]]] = []  # noqa: RUF012
    keep: str = ""  # why the file must not be overwritten without a copy


def _crc(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def _version(state: State) -> str:
    return f"{len(state.log)}x{_crc(state.last.run)[:4]}"


def _checks(file: str, state: State, paths: Iterable[str], labels: Iterable[str]) -> list[str]:
    version = file + _version(state)
    return [f"{version}-{_crc(p)}-{_crc(label)}" for p, label in zip(paths, labels, strict=True)]


def predictions(state: State) -> pd.DataFrame:
    table = state.table.filter(SHOWN).round(4)
    return table.assign(
        check=_checks("p", state, table["id"].tolist(), table["label"].fillna("").tolist())
    )


def corrections(state: State) -> pd.DataFrame:
    table = pd.DataFrame(list(_listed(state.log)), columns=CORRECTED[:-1], dtype="str")
    return table.assign(check=_checks("c", state, table["path"].tolist(), table["label"].tolist()))


def _listed(log: Sequence[Action]) -> Iterator[tuple[str, str, str, str, str]]:
    for number, action in in_force(log).items():
        if action.old and not is_unnamed(action.old):
            yield action.old, action.new, RENAME, "", str(number)
        for path, label, source, content, *_ in action.items:
            if source != KEPT:
                named = title(label) if is_unnamed(label) else label
                yield (
                    path,
                    named,
                    source * (source != SINGLE),
                    content_cell(content, path),
                    str(number),
                )


def _names(state: State) -> dict[str, str]:
    """Every name that a file can have held, by its part of a check."""
    names = {"", *state.last.images.classes, *state.last.table["label"].dropna().unique()}
    names |= {g for action in state.log for g in (action.new, *(i.label for i in action.items))}
    return {_crc(name): name for name in (title(n) if is_unnamed(n) else n for n in names)}


def typed_predictions(rows: Sequence[Row], state: State) -> Typed:
    checks = [CHECK.fullmatch(row.get("check", "").lower()) for row in rows]
    ids, names = state.table["id"].tolist(), _names(state)
    places = {_crc(id_): place for place, id_ in enumerate(ids)} | {i: p for p, i in enumerate(ids)}
    ours = []
    for row, check in zip(rows, checks, strict=True):
        exact = check and _crc(row["id"]) == check[3]
        place = check and places.get(row["id"] if exact else check[3])
        if not check or (place is None and _crc(row["label"]) != check[4]):
            return Typed(keep="it has rows that are not those of this result")
        if place is not None and _crc(row["label"]) != check[4] and check[4] not in names:
            return Typed(keep="it names classes that this result does not have")
        if place is not None:
            ours.append((row, place, names.get(check[4], row["label"])))
    try:
        found = retyping.changed([(row["label"], was) for row, _, was in ours], state.classes)
    except ValueError as error:
        return Typed(keep=str(error))
    given = state.table.query("source == 'given'").groupby("label").groups.values()
    edited = {ours[at][1] for at in found}
    if any(len(members) > 1 and edited >= set(members) for members in given):
        return Typed(keep="a whole class has another name in it. To rename one, use `rename`")
    items = [
        (f"{ours[at][0]['check']} {label}", Item(ids[ours[at][1]], label))
        for at, label in found.items()
    ]
    keep = "it has other edits than labels" * _has_other_edits(ours, state)
    cells = {row["check"]: ids[place] for row, place, _ in ours}
    return Typed(items, keep=_typed_back(cells, items, state) or keep)


def _typed_back(cells: dict[str, str], items: Sequence[tuple[str, Item]], state: State) -> str:
    """Why a file is in doubt whose edited row is as it was before. `cells` go by their check.

    That is an older copy, or a second thought in a spreadsheet that was left open.
    """
    marks = [mark for action in state.log for mark in action.typed]
    latest, present = ({m.partition(" ")[0]: m for m in each} for each in (marks, dict(items)))
    known = set(marks)
    for check in latest.keys() & cells.keys():
        if check not in present or (present[check] != latest[check] and present[check] in known):
            return (
                f"it has an earlier label for {cells[check]} than you have typed since. That is "
                "not taken up. If you mean it, open the file anew and type it there"
            )
    return ""


def _has_other_edits(ours: Sequence[tuple[Row, int, str]], state: State) -> bool:
    if ours and ours[0][0].keys() - {"", "check", *SHOWN}:
        return True
    columns, version = ["cluster", "confidence", "split", "source"], f"p{_version(state)}-"
    written = state.table[columns].round(4).astype("str").fillna("").to_numpy()
    present = ((row, place) for row, place, _ in ours if row["check"].startswith(version))
    cells = (
        pair
        for row, place in present
        for pair in zip(map(row.get, columns), written[place], strict=True)
    )
    return not all(typed is None or retyping.same(typed, cell) for typed, cell in cells)


def typed_corrections(rows: Sequence[Row], state: State, file: Path) -> Typed:
    checks = [CHECK.fullmatch(row.get("check", "").lower()) for row in rows]
    revision = max((int(check[1]) for check in checks if check), default=0)
    if revision > len(state.log):
        raise UserError(
            f"{file} lists later actions than {file.stem}.jsonl, which must be an older copy. Put "
            f"the newer one back, or delete it to go on from what {file.name} lists."
        )
    # A file without checks is from version 0.5, and its numbered rows are in the log.
    written = {
        (int(n), _crc(p)): (p, label, s) for p, label, s, _, n in _listed(state.log[:revision])
    }
    ours, items, seen = [], [], set()
    for row, check in zip(rows, checks, strict=True):
        item, key = item_of(row, file), (number_of(row), check[3] if check else "")
        if key in written and (row["path"] == written[key][0] or not _is_named(row, state)):
            ours.append((row, item, written[key]))
            seen.add(key)
        elif check and int(check[1]) < revision and _crc(row["path"]) == check[3]:
            continue  # pasted from an older copy
        elif revision or not number_of(row) or (check and _crc(row["path"]) != check[3]):
            since = revision or file.stat().st_mtime_ns  # an empty table tells no time
            items.append((f"r{since} {item.path} {item.label} {item.source}", item))
    try:
        found = retyping.changed(
            [(row["label"], was[1]) for row, _, was in ours], _names(state).values()
        )
    except ValueError as error:
        raise UserError(
            f"{file} cannot be used: {error}. Delete it, and it is written anew."
        ) from error
    for at, (row, item, (path, label, source)) in enumerate(ours):
        if at in found or item.source != (source or SINGLE):
            old = label if source == RENAME else path
            edit = item._replace(path=old, label=found.get(at, label))
            if not label and item.source == source:  # a label in the row of an exclusion
                edit = edit._replace(source=SINGLE)
            items.append((f"{row['check']} {edit.label} {edit.source}", edit))
    gone = (
        (key[0], "" if written[key][2] == RENAME else written[key][0])
        for key in written.keys() - seen
    )
    if written.keys() - seen and not checks[-1] and not file.read_bytes().endswith(b"\n"):
        raise UserError(f"{file} seems to be cut short. Delete it, and it is written anew.")
    has_checks = all(checks[at] or not number_of(row) for at, row in enumerate(rows))
    withdrawn = [(f"r{revision} {pair}", pair) for pair in sorted(gone) if has_checks]
    cells = {row["check"]: was[0] for row, _, was in ours}
    return Typed(items, withdrawn, _typed_back(cells, items, state))


def _is_named(row: Row, state: State) -> bool:
    """Whether its path is that of an image, and so not just a retyped form of another."""
    return state.last.images.find(row["path"]) is not None
