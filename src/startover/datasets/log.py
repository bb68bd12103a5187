"""The log of what a person has said about a collection. Lines are only ever added to it.

A *group* is a class, by its name, or an unnamed cluster, by what `unnamed` makes of its number. An
image's *identity* is the hash of its content or, for a row of embeddings, its id.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from startover.errors import UserError
from startover.io.files import FORMAT_KEY, FORMAT_VERSION, atomic, writing

SUFFIX = ".jsonl"
UNNAMED = "\U0010ffff"  # sorts last, so that such groups follow the known classes
# An image was corrected by itself, belongs to a group that was checked or to one that was named,
# or is one of a group's surest members, which hold that group together.
SINGLE, CHECKED, BY_CLUSTER, KEPT = "single", "checked", "cluster", "kept"
EXCLUDED, RESTORED, GIVEN = "excluded", "restored", "given"


def unnamed(number: int) -> str:
    return f"{UNNAMED}{number}"


def is_unnamed(group: str) -> bool:
    return group.startswith(UNNAMED)


def title(group: str) -> str:
    return f"cluster {group[1:]}" if is_unnamed(group) else f"'{group}'"


class Item(NamedTuple):
    """What was said of one image, and how things stood then."""

    path: str
    label: str  # a group; empty for none
    source: str = SINGLE
    content: str = ""  # empty for a row that goes by its path
    given: list[str] | None = None  # the dataset's own labels of it and its copies, if known
    was: str = ""  # its group
    suspect: bool = False
    spared: int = 0  # identical files that an exclusion left


@dataclass(frozen=True)
class Action:
    """Its number is its place in the log, from 1."""

    text: str = ""
    old: str = ""  # a group that becomes `new`, before the items count
    new: str = ""
    merges: bool = False  # whether `new` was there already
    items: list[Item] = field(default_factory=list)
    # (a group, another group, identities): these stay in the first, and are not of the second.
    apart: list[tuple[str, str, list[str]]] = field(default_factory=list)
    # (from, to, identities): predictions that went along, which the next run may revise.
    followed: list[tuple[str, str, list[str]]] = field(default_factory=list)
    numbers: dict[str, int] = field(default_factory=dict)  # of the groups that it names
    withdrawn: list[tuple[int, str]] = field(default_factory=list)  # an action, and a path in it
    undoes: int = 0
    redoes: int = 0
    follows: int = 0  # the answer of which this holds only the `followed`
    run: str = ""  # the result that those belong to
    typed: list[str] = field(default_factory=list)  # marks of the spreadsheet's rows it came from
    time: int = 0


def in_force(log: Sequence[Action]) -> dict[int, Action]:
    """By their numbers, without all that has been undone or withdrawn."""
    undone = set[int]()
    for action in log:
        undone = (undone | {action.undoes}) - {action.redoes, 0}
    held = {
        number: action
        for number, action in enumerate(log, 1)
        if not (action.undoes or action.redoes or {number, action.follows} & undone)
    }
    withdrawn: dict[int, set[str]] = {}
    for number, path in (pair for action in held.values() for pair in action.withdrawn):
        withdrawn.setdefault(number, set()).add(path)
    held |= {n: _without(held[n], withdrawn[n]) for n in withdrawn.keys() & held.keys()}
    return {n: each for n, each in held.items() if not each.follows or held[each.follows].items}


def _without(action: Action, paths: set[str]) -> Action:
    """The empty path stands for the renaming. What only came with the rest goes with it."""
    items = [item for item in action.items if item.path not in paths]
    action = replace(action, items=items)
    action = replace(action, old="", new="", followed=[]) if "" in paths else action
    said = any(item.source != KEPT for item in items) or (action.old and not is_unnamed(action.old))
    return action if said else Action(action.text)


def undoable(log: Sequence[Action]) -> int:
    """The number of the last action that holds, or 0."""
    return max((n for n, action in in_force(log).items() if not action.follows), default=0)


def redoable(log: Sequence[Action]) -> int:
    """The number of the action that was undone last, if nothing else has been said since."""
    undone: list[int] = []
    for action in log:
        if not action.follows:
            undone = (
                [*undone, action.undoes] if action.undoes else undone[:-1] * bool(action.redoes)
            )
    return undone[-1] if undone else 0


def read_log(file: Path) -> list[Action]:
    """A last line without its end was being written, and has not been confirmed to anyone."""
    actions, number = [], 1
    try:
        head, *lines = file.read_bytes().split(b"\n")[:-1]
        if json.loads(head)[FORMAT_KEY] > FORMAT_VERSION:
            raise UserError(f"{file} was written by a later startover. Upgrade this one.")
        for line in lines:
            number, said = number + 1, json.loads(line)
            actions.append(Action(**said | {"items": [Item(*i) for i in said.get("items", ())]}))
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise UserError(
            f"Cannot read line {number} of {file} ({error}). Put a whole copy back, or delete "
            f"it to go on from what {file.with_suffix('.csv').name} lists."
        ) from error
    return actions


def write_log(file: Path, log: Sequence[Action]) -> None:
    with atomic(file) as temporary:
        temporary.write_bytes(b"".join([_line({FORMAT_KEY: FORMAT_VERSION}), *map(_said, log)]))


def append(file: Path, action: Action) -> None:
    with writing(file), file.open("rb+") as opened:
        opened.seek(-1, os.SEEK_END)
        if opened.read() != b"\n":
            opened.seek(0)
            opened.seek(opened.truncate(opened.read().rindex(b"\n") + 1))
        opened.write(_said(action))
        opened.flush()
        os.fsync(opened.fileno())


def _said(action: Action) -> bytes:
    return _line({name: value for name, value in vars(action).items() if value})


def _line(content: object) -> bytes:
    return json.dumps(content, separators=(",", ":")).encode() + b"\n"
