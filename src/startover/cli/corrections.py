"""The commands that correct a run's result, and `startover export`."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from startover.curation import actions
from startover.curation import export as exporting
from startover.curation.boxes import crop_name
from startover.curation.curated import Curated
from startover.curation.names import group_of, near_miss
from startover.curation.state import State
from startover.datasets.log import Action, is_unnamed, unnamed
from startover.errors import UserError, listed, suggest
from startover.io.boxes import box_of
from startover.io.files import file_hash

AFTERWARDS = "Run again to learn from that, or take it back with `startover undo`."


def name(folder: Path, cluster: int, label: str, new: bool) -> None:
    curated = Curated(folder)
    label = _class_name(label, now := curated.look(), new)
    if not label or not (group := _group(now, str(cluster))):
        raise UserError(f"Give a name, and the number of one of the clusters: {_numbers(now)}.")
    rows = now.members[group]
    print(f"Cluster {cluster} has {actions.counted(len(rows))}, such as {_surest(now, rows)}.")
    if group != label:
        _do(curated, lambda now: actions.name(now, group, label))


def label(folder: Path, label: str, images: list[str], new: bool) -> None:
    curated = Curated(folder)
    label = _class_name(label, curated.look(), new)
    _do(curated, lambda now: actions.move(now, dict.fromkeys(_rows(now, images), label)))


def rename(folder: Path, old: str, label: str) -> None:
    def renaming(now: State) -> Action:
        if (group := group_of(old, now.members)) not in now.members:
            raise UserError(f"There is no class '{old}'. {suggest(old, now.classes)}")
        return actions.name(now, group, group_of(label, now.members.keys() - {group}))

    _do(Curated(folder), renaming)


def check(folder: Path, cluster: str) -> None:
    _do(Curated(folder), lambda now: actions.check(now, _existing(now, cluster)))


def split(folder: Path, cluster: str, label: str | None) -> None:
    """The part that the model proposes becomes a class or, without a name, a cluster."""
    from startover.curation.following import proposed_split

    def splitting(now: State) -> Action:
        rows = now.members[_existing(now, cluster)]
        part = proposed_split(now, curated.result.features(now.last), rows)
        print(f"{len(part)} of its {len(rows)} images stand apart, such as {_surest(now, part)}.")
        group = group_of(label or "", now.members) or unnamed(now.unused)
        return actions.move(now, dict.fromkeys(part.tolist(), group))

    _do(curated := Curated(folder), splitting)


def exclude(folder: Path, images: list[str], cluster: str | None) -> None:
    def exclusion(now: State) -> Action:
        members = now.members[_existing(now, cluster)].tolist() if cluster else []
        if not (rows := _rows(now, images, very_file=True) + members):
            raise UserError(
                f"Name some images, or with --cluster a class or one of {_numbers(now)}."
            )
        action = actions.exclude(now, rows)
        return replace(action, text=f"{action.text} No file is touched.")

    _do(Curated(folder), exclusion)


def undo(folder: Path) -> None:
    _do(Curated(folder), actions.undo, "`startover redo` brings that back.")


def redo(folder: Path) -> None:
    _do(Curated(folder), actions.redo)


def export(folder: Path, to: Path | None, copy: bool) -> None:
    print(exporting.export(folder, to, copy))


def _do(curated: Curated, make: Callable[[State], Action], afterwards: str = AFTERWARDS) -> None:
    print(curated.act(make).text, afterwards)
    curated.show()


def _numbers(now: State) -> str:
    return ", ".join(map(str, sorted(now.numbers[g] for g in now.members if is_unnamed(g))))


def _surest(now: State, rows: np.ndarray) -> str:
    return ", ".join(now.table.iloc[rows].nlargest(3, "confidence")["id"])


def _group(now: State, number: str) -> str | None:
    return next((group for group in now.members if str(now.numbers[group]) == number), None)


def _existing(now: State, cluster: str) -> str:
    """The group with this number or, if there is none, the class with this name."""
    if (group := _group(now, cluster) or group_of(cluster, now.members)) not in now.members:
        raise UserError(
            f"There is no cluster or class '{cluster}'. The clusters are {_numbers(now)}."
        )
    return group


def _rows(now: State, names: list[str], *, very_file: bool = False) -> list[int]:
    """A file is known by its content, so an exported link or copy will do."""
    images, rows = now.last.images, []
    for name in names:
        is_file = os.path.isfile(name)
        found = [images.find(os.path.abspath(name))] if is_file else []
        found += [images.find(os.readlink(name))] if os.path.islink(name) else []
        known = [row for row in [*found, images.find(name)] if row is not None]
        if box_of(images.hashes[0]):
            known = known or _only_box(now, name)
        elif is_file and not images.embedded:
            copies = images.copies.get(file_hash(name), [])
            known = [row for row in known if row in copies][:1] or copies
            if very_file and known[1:]:
                ids = " or ".join(images.entries[row].id for row in known[:5])
                raise UserError(
                    f"Several files are the same as {name}. Name the one to exclude: {ids}."
                )
        if not known:
            raise UserError(
                f"{name} is none of this result's images. If it is new, run again first."
            )
        rows.append(known[0])
    return rows


def _only_box(now: State, name: str) -> list[int]:
    """Of a photo's path or id, which may end in the box's number, or of an exported crop."""
    table, (photo, mark, number) = now.table, name.rpartition("#")
    photo, number = (photo, number) if mark and number.isdecimal() else (name, "")
    ids = table["id"].str.rpartition("#")
    own = (ids[0] == photo) | table["path"].isin([os.path.realpath(photo), os.path.abspath(photo)])
    own &= ids[2] == (number or ids[2])
    crops = (exporting.plain_name(crop_name(id_), set()) for id_ in table["id"])
    own |= np.array(list(crops)) == Path(name).stem
    if own.sum() > 1:
        raise UserError(f"{name} may mean several boxes. Name one:{listed(list(table['id'][own]))}")
    return np.flatnonzero(own).tolist()


def _class_name(typed: str, now: State, new: bool) -> str:
    """A name that is almost a known one may be a slip, so the command asks."""
    typed = group_of(typed, now.members)
    if new or not (near := near_miss(typed, now.members)):
        return typed
    question = f"There is no class '{typed}'. Did you mean '{near}'?"
    if not sys.stdin.isatty():
        raise UserError(f"{question} For a new class, add --new.")
    return typed if input(f"{question} [Y/n] ").lower().startswith("n") else near
