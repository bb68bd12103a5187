"""The actions that a person's edits of the two CSV files amount to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from startover.curation import actions
from startover.curation.names import group_of
from startover.curation.sheets import Typed
from startover.curation.state import State, state
from startover.datasets.correction_rows import RENAME
from startover.datasets.log import EXCLUDED, RESTORED, Action, Item
from startover.datasets.names import loosely
from startover.errors import UserError


def with_typed(now: State, files: dict[str, Typed]) -> State:
    """With one action for each kind of edit in each file, by its name. Each is taken only once."""
    known = {mark for action in now.log for mark in action.typed}
    for name, typed in files.items():
        if withdrawn := {mark: pair for mark, pair in typed.withdrawn if mark not in known}:
            text = f"Withdrew the {len(withdrawn):,} rows that were deleted from {name}."
            action = Action(text, withdrawn=list(withdrawn.values()), typed=list(withdrawn))
            now = state(now.last, [*now.log, action])
        for marks, items in _kinds([pair for pair in typed.items if pair[0] not in known]):
            action = _action(now, items, name)
            text = f"{action.text[:-1]}, as typed into {name}."
            if absent := [item.path for item in action.items if item.given is None]:
                text += f" This result lacks {actions.counted(len(absent))}, such as {absent[0]}."
            action = replace(action, text=text, typed=marks)
            now = state(now.last, [*now.log, action])
    return now


def _kinds(typed: Sequence[tuple[str, Item]]) -> Iterator[tuple[list[str], list[Item]]]:
    kinds: dict[str, list[tuple[str, Item]]] = {}
    for mark, item in typed:
        own = {RENAME: mark, EXCLUDED: EXCLUDED, RESTORED: RESTORED}
        kinds.setdefault(own.get(item.source, ""), []).append((mark, item))
    return (([mark for mark, _ in pairs], [item for _, item in pairs]) for pairs in kinds.values())


def _action(now: State, items: list[Item], file: str) -> Action:
    images, source = now.last.images, items[0].source
    if source == RENAME:
        old = group_of(items[0].path, now.members)
        new = group_of(items[0].label, now.members.keys() - {old})
        possible = old in now.members and new not in ("", old)
        return actions.name(now, old, new) if possible else Action("Renamed no class.")
    labels, later, fresh = {}, [], dict[str, str]()
    for item in items:
        try:
            label = group_of(item.label, now.members)
        except UserError as error:
            raise UserError(f"{file}, the row of {item.path}: {error}") from error
        label = label if label in now.members else fresh.setdefault(loosely(label), label)
        copies = images.alike(item)
        if (
            row := next((r for r in copies if r == images.find(item.path)), [*copies, None][0])
        ) is None:
            later.append(item._replace(label=label))  # a photo that the next run may find
        else:
            labels[row] = label
    if source == EXCLUDED:
        rows = [row for row in labels if now.table["split"].iloc[row] != "excluded"]
        action = actions.exclude(now, rows) if rows else Action("Excluded no image of this result.")
    else:
        action = actions.restore(now, labels) if source == RESTORED else actions.move(now, labels)
    return replace(action, items=action.items + later)
