"""The log of a folder that has none: one up to version 0.5, whose CSV file was the record."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from startover.curation import actions, retyping
from startover.curation.sheets import Typed
from startover.curation.state import Last, state
from startover.datasets.correction_rows import Row, actions_of
from startover.datasets.log import BY_CLUSTER, Action, Item, is_unnamed, title, unnamed


def earlier_log(
    last: Last, rows: Sequence[Row], obeyed: Sequence[Row], numbers: Mapping[str, int], file: Path
) -> tuple[Last, list[Action]]:
    """`obeyed` are the rows that the last run read, and `numbers` those that names were given."""
    log, ran = list[Action](), [_essence(each) for each in actions_of(obeyed, file)]
    revision = 0
    for action in actions_of(rows, file):
        action = replace(
            action, items=[_tied(item, last) for item in action.items], time=len(log) + 1
        )
        if revision == len(log) and ran[revision : revision + 1] == [_essence(action)]:
            revision += 1
        elif action.old or any(item.source == BY_CLUSTER for item in action.items):
            action = _later(action, last._replace(revision=revision, time=revision), log)
        names = {action.new, *(item.label for item in action.items)} & numbers.keys()
        known = {name: numbers[name] for name in names} | action.numbers
        log.append(replace(action, text=action.text or _text(action), numbers=known))
    return last._replace(revision=revision, time=revision), log


def _essence(action: Action) -> tuple[str, str, list[tuple[str, str]]]:
    return action.old, action.new, [(item.path, item.source) for item in action.items]


def _tied(item: Item, last: Last) -> Item:
    """A row goes with the photo that the last result has under its path."""
    kind, _, number = item.label.partition(" ")
    item = (
        item._replace(label=unnamed(int(number)))
        if kind == "cluster" and number.isdecimal()
        else item
    )
    row = None if item.content else last.images.find(item.path)
    return item if row is None else item._replace(content=last.table["hash"].iloc[row])


def _later(action: Action, last: Last, log: list[Action]) -> Action:
    """A naming that no run has obeyed also holds for its group's predictions and number."""
    now, named = state(last, log), [item for item in action.items if item.source == BY_CLUSTER]
    groups = now.table["group"].iloc[[row for item in named for row in last.images.alike(item)]]
    old = action.old or next(filter(is_unnamed, groups.mode()), "")
    new = action.new or named[0].label
    if old not in now.members or old == new:
        return action
    naming = actions.name(now, old, new)
    numbers = {group: naming.numbers[group] for group in (naming.old, naming.new)}
    return replace(naming, items=action.items, time=action.time, numbers=numbers)


def _text(action: Action) -> str:
    if not action.items:
        return f"{title(action.old)} is now called {title(action.new)}."
    label, source = action.items[0].label, action.items[0].source
    count = actions.counted(len(action.items))
    return f"Put {count} into {title(label)}." if label else f"Marked {count} as {source}."


def earlier_typed(rows: Sequence[Row], shown: pd.DataFrame) -> Typed:
    """Of a predictions.csv without checks. `shown` is what was written into it."""
    ours = shown.round(4).astype("str").fillna("").set_index("id")
    pairs = (
        ours.reindex([row["id"] for row in rows])[["confidence", "label"]].fillna("?").to_numpy()
    )
    if not all(
        retyping.same(row["confidence"], pair[0]) for row, pair in zip(rows, pairs, strict=True)
    ):
        return Typed(keep="its rows are not those of the present result")
    labels = [(row["label"], pair[1]) for row, pair in zip(rows, pairs, strict=True)]
    try:
        found = retyping.changed(labels, set(ours["label"]))
    except ValueError as error:
        return Typed(keep=str(error))
    items = [(f"{rows[at]['id']} {name}", Item(rows[at]["id"], name)) for at, name in found.items()]
    others = bool(rows and rows[0].keys() - {"", "id", *ours})
    return Typed(items, keep="it was edited before the upgrade" * (others or bool(items)))
