"""What each thing that a person does says. These functions make an action, and write nothing."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from startover.curation.state import State
from startover.datasets import log
from startover.datasets.log import (
    BY_CLUSTER,
    CHECKED,
    EXCLUDED,
    KEPT,
    RESTORED,
    SINGLE,
    Action,
    Item,
    is_unnamed,
    title,
)
from startover.errors import UserError

LEAST_KEPT = 5  # of a group's surest members, which the next run takes as labelled


def counted(number: int) -> str:
    return f"{number:,} image{'s' * (number != 1)}"


def move(state: State, labels: Mapping[int, str]) -> Action:
    """These rows are of these groups, and those that they leave behind are not.

    An empty label leaves the image to the model.
    """
    table, identities = state.table, state.last.images.identities
    groups, free = table["group"].to_numpy(object), table["source"].isna().to_numpy().copy()
    free[state.last.images.rows(identities[row] for row in labels)] = False
    outlier, suspect = (table[flag].to_numpy() for flag in ("outlier", "suspect"))
    leaving = [row for row, label in labels.items() if groups[row] not in ("", label)]
    leaving = [row for row in leaving if not outlier[row]]
    apart, items = [], said_of(state, labels, SINGLE)
    # A wrong label says nothing of the others in its class.
    for home, other in sorted(
        {(groups[r], labels[r]) for r in leaving if labels[r] and not suspect[r]}
    ):
        known = [each.rows for each in state.apart if each[:2] == (home, other)]
        rows = np.setdiff1d(state.members[home], np.concatenate([[], *known]))
        if members := [identities[row] for row in rows[free[rows]]]:
            apart.append((home, other, members))
    homes = list(groups[leaving])
    for group in sorted({*homes, *filter(is_unnamed, labels.values())} & state.members.keys()):
        rows = np.setdiff1d(state.members[group], leaving)
        wanted = max(LEAST_KEPT, homes.count(group)) - int((~free[rows] & ~suspect[rows]).sum())
        surest = table.iloc[rows[free[rows]]].sort_values(
            ["doubtful", "confidence"], ascending=[True, False]
        )
        sure = surest.index[: max(1, int((~surest["doubtful"]).sum()))]
        items += said_of(state, dict.fromkeys(sure[: max(0, wanted)], group), KEPT)
    targets = ", ".join(map(title, sorted(set(labels.values()) - {""})[:5]))
    text = f"Put {counted(len(labels))} into {targets or 'a class'}."
    if labels and all(groups[row] == label and not outlier[row] for row, label in labels.items()):
        text = f"Confirmed {counted(len(labels))}."
    text = text if targets or not labels else f"Left {counted(len(labels))} to the model."
    return numbered(state, Action(text, items=items, apart=apart))


def answer(state: State, row: int, label: str) -> Action:
    """A new name for an image of an unnamed cluster names that cluster."""
    image = state.table.iloc[row]
    action = Action(f"Labelled 1 image {title(label)}.", items=said_of(state, {row: label}, SINGLE))
    if is_unnamed(image["group"]) and not image["outlier"] and label not in state.members:
        action = replace(action, old=image["group"], new=label)
    elif is_unnamed(label):
        action = replace(action, items=action.items + move(state, {row: label}).items[1:])
    return numbered(state, action)


def name(state: State, old: str, new: str) -> Action:
    """Give a group a name. If another group has that, the two are one class."""
    if old not in state.members or not new or old == new:
        raise UserError("That needs a class or a cluster, and another name for it.")
    if not is_unnamed(old) and is_unnamed(new):
        old, new = new, old
    table, merges, items = state.table, new in state.members, []
    for group in filter(is_unnamed, (old, new)):
        members = table.iloc[state.members[group]]
        # The doubtful ones of a cluster that is only named follow it as predictions.
        rows = (
            members.index
            if merges or members["doubtful"].all()
            else members.index[~members["doubtful"]]
        )
        items += said_of(state, dict.fromkeys(rows, new), BY_CLUSTER)
    identities = [state.last.images.identities[row] for row in state.members[old]]
    verb = "is now part of" if merges else "is now called"
    text = f"{title(old)}, with {counted(len(identities))}, {verb} {title(new)}."
    action = Action(text[0].upper() + text[1:], old, new, merges, items)
    return numbered(state, replace(action, followed=[(old, new, identities)] * merges))


def check(state: State, group: str) -> Action:
    """All its members are of this group."""
    rows = state.members[group]
    open_ = state.table.iloc[rows].query("source not in ('given', 'single', 'checked') or suspect")
    items = said_of(state, dict.fromkeys(open_.index, group), CHECKED)
    if not items:
        raise UserError(f"All of {title(group)} has been checked already.")
    return numbered(
        state, Action(f"Checked {title(group)}, with {counted(len(rows))}.", items=items)
    )


def exclude(state: State, rows: Iterable[int]) -> Action:
    images, out = state.last.images, (state.table["split"] == "excluded").to_numpy().copy()
    if not (fresh := [row for row in dict.fromkeys(rows) if not out[row]]):
        raise UserError("Those images are excluded already.")
    out[fresh] = True
    items = said_of(state, dict.fromkeys(fresh, ""), EXCLUDED)
    items = [item._replace(spared=int((~out[images.alike(item)]).sum())) for item in items]
    return numbered(state, Action(f"Excluded {counted(len(fresh))}.", items=items))


def restore(state: State, rows: Collection[int]) -> Action:
    items = said_of(state, dict.fromkeys(rows, ""), RESTORED)
    return Action(f"Restored {counted(len(rows))}.", items=items)


def undo(state: State) -> Action:
    if not (number := log.undoable(state.log)):
        raise UserError("There is nothing to undo.")
    return Action(f"Took back: {state.log[number - 1].text}", undoes=number)


def redo(state: State) -> Action:
    if not (number := log.redoable(state.log)):
        raise UserError("There is nothing to redo.")
    return Action(f"Did again: {state.log[number - 1].text}", redoes=number)


def said_of(state: State, labels: Mapping[int, str], source: str) -> list[Item]:
    images, items = state.last.images, []
    columns = (
        state.table[column].iloc[list(labels)].tolist() for column in ("hash", "group", "suspect")
    )
    for (row, label), content, was, suspect in zip(labels.items(), *columns, strict=True):
        given = {images.entries[copy].label or "" for copy in images.copies[images.hashes[row]]}
        path = images.entries[row].id
        items.append(Item(path, label, source, content, sorted(given - {""}), was, suspect))
    return items


def numbered(state: State, action: Action, more: Sequence[str] = ()) -> Action:
    """With the number of each group that it names. A new one gets a number that none has had."""
    numbers, unused = {}, state.unused
    known = {group: state.numbers[group] for group in state.members}
    known |= {action.new: known[action.old]} if action.old in known and not action.merges else {}
    named = (action.old, action.new, *(g for i in action.items for g in (i.label, i.was)), *more)
    for group in filter(None, dict.fromkeys(named)):
        numbers[group] = int(group[1:]) if is_unnamed(group) else known.get(group, unused)
        unused = max(unused, numbers[group] + 1)
    return replace(action, numbers=numbers)
