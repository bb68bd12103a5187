"""What the page asks for, as an action. It is refused if the page showed something else."""

from typing import Literal

from pydantic import BaseModel

from startover.curation import actions
from startover.curation.names import group_of, near_miss
from startover.curation.state import State
from startover.datasets import log
from startover.datasets.log import Action, unnamed
from startover.errors import UserError

CHANGED = "Those images have changed since the page showed them. Nothing was done; look again."


class NearMissError(UserError):
    """Its arguments are the question, and the class that may have been meant."""


class Request(BaseModel):
    kind: Literal[
        "move", "confirm", "answer", "name", "check", "exclude", "restore", "undo", "redo"
    ]
    images: dict[str, int] = {}  # by its id, the cluster that each was shown in
    name: str = ""
    cluster: int | None = None  # in place of a name; -1 for a new one
    new: bool = False  # whether the name is meant, though a class is spelt almost so
    number: int = 0  # of the action to undo or redo


def rows_of(now: State, images: dict[str, int]) -> list[int]:
    rows = now.table.index.get_indexer([now.last.images.find.rows.get(id_, -1) for id_ in images])
    if (
        not images
        or rows.min() < 0
        or now.table["cluster"].iloc[rows].tolist() != [*images.values()]
    ):
        raise UserError(CHANGED)
    return rows.tolist()


def action_for(request: Request, now: State) -> Action:
    if request.kind in ("undo", "redo"):
        action = actions.undo(now) if request.kind == "undo" else actions.redo(now)
        if request.number != (action.undoes or action.redoes):
            raise UserError(
                "Something else has been done meanwhile. Nothing was changed; look again."
            )
        return action
    rows, groups = rows_of(now, request.images), now.table["group"]
    group = groups.iloc[rows[0]]
    if request.kind in ("name", "check") and sorted(rows) != list(now.members.get(group, ())):
        raise UserError(CHANGED)
    match request.kind:
        case "exclude":
            return actions.exclude(now, rows)
        case "restore":
            return actions.restore(now, rows)
        case "check":
            return actions.check(now, group)
        case "confirm":
            return actions.move(now, groups.iloc[rows].to_dict())
        case "name":
            return actions.name(now, group, _target(request, now, but=group))
        case "answer":
            if now.table["source"].fillna(log.KEPT).iloc[rows[0]] != log.KEPT:
                raise UserError("That question has been settled meanwhile. Nothing was changed.")
            return actions.answer(now, rows[0], _target(request, now))
    return actions.move(now, dict.fromkeys(rows, _target(request, now)))


def _target(request: Request, now: State, but: str = "") -> str:
    groups = now.members.keys() - {but}
    if request.cluster == -1:
        return unnamed(now.unused)
    if request.cluster is not None:
        if not (found := [group for group in groups if now.numbers[group] == request.cluster]):
            raise UserError("That group is gone. Nothing was changed; look again.")
        return found[0]
    if not (name := group_of(request.name, groups)):
        raise UserError("A class's name cannot be empty.")
    if not request.new and (near := near_miss(name, groups)):
        raise NearMissError(f"There is no class '{name}'. Did you mean '{near}'?", near)
    return name
