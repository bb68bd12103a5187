"""`startover name`, `label` and `undo`, which edit a run's corrections.csv."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

import pandas as pd

from startover.cli import edits
from startover.cli.folder import CORRECTIONS
from startover.cli.result import Result
from startover.datasets.corrections import BY_CLUSTER
from startover.datasets.names import composed, loosely
from startover.errors import UserError
from startover.io.files import file_hash
from startover.runtime.locks import waiting_for

NEAR_MISS = 0.8


@contextmanager
def editing(folder: Path) -> Iterator[tuple[Result, pd.DataFrame]]:
    """The folder's result and its table as it shows now. Afterwards it shows the edit too."""
    result = Result(folder)
    result.last()
    with waiting_for(folder / edits.LOCK):
        edits.take_up_edits(result)
        yield result, result.show(result.last())
        result.show(result.last())


def name(folder: Path, cluster: int, label: str, new: bool) -> None:
    """Doubtful members stay unlabelled, and those corrected one by one keep their correction."""
    with editing(folder) as (result, shown):
        members = shown[(shown["cluster"] == cluster) & ~shown["source"].isin(["given", "single"])]
        if members.empty or not label.strip():
            numbers = ", ".join(map(str, sorted(set(shown.loc[shown["label"].isna(), "cluster"]))))
            raise UserError(
                f"Give a name, and the number of one of the report's clusters: {numbers}."
            )
        label = _class_name(label, shown, new)
        surest = ", ".join(members.nlargest(3, "confidence")["id"])
        print(f"Cluster {cluster} has {len(members)} images, such as {surest}.")
        _add(result, shown, list(members.index[~members["doubtful"]]), label, BY_CLUSTER)


def label(folder: Path, label: str, images: list[str], new: bool) -> None:
    with editing(folder) as (result, shown):
        find = result.finder(shown, Path.cwd())
        by_content = dict(zip(shown["hash"], shown.index, strict=True))
        places = []
        for image in images:
            # A file is known by its content, so an exported link or copy will do.
            place = by_content.get(file_hash(image)) if os.path.isfile(image) else find(image)
            if place is None:
                raise UserError(
                    f"{image} is none of the images of {folder}. If it is new, run again first."
                )
            places.append(place)
        _add(result, shown, places, _class_name(label, shown, new), "")


def undo(folder: Path) -> None:
    with editing(folder) as (result, _):
        rows = result.rows()
        actions = edits.actions(rows)
        if not any(actions):
            raise UserError(
                f"There is nothing to undo. Other rows of {folder / CORRECTIONS} are your own."
            )
        last = [row for row, action in zip(rows, actions, strict=True) if action == max(actions)]
        result.save_rows([row for row in rows if row not in last])
        labels = ", ".join(sorted({f"'{row['label']}'" for row in last}))
        print(f"Took back the label {labels} of {len(last)} images.")


def _add(result: Result, shown: pd.DataFrame, places: list[int], label: str, source: str) -> None:
    edits.add(result, shown, dict.fromkeys(places, label), source)
    print(
        f"{len(places)} images are now labelled '{label}' in {result.folder / CORRECTIONS}. "
        "Run again to learn from them, or take it back with `startover undo`."
    )


def _class_name(typed: str, shown: pd.DataFrame, new: bool) -> str:
    """As a known class is spelt, if it is one."""
    if re.search(r"[\x00-\x1f\x85\u2028\u2029\ud800-\udfff]", typed):
        raise UserError(
            f"A class's name cannot hold a line break or a control character: {typed!r}"
        )
    typed = composed(typed.strip())
    known = {loosely(each): each for each in shown["label"].dropna().unique()}
    if not typed or typed in set(shown["label"]) or loosely(typed) in known:
        return typed if typed in set(shown["label"]) else known.get(loosely(typed), typed)
    # Names that differ in their numbers, such as site 1 and site 2, are no slips.
    alike = [each for each in known if re.findall(r"\d+", each) == re.findall(r"\d+", typed)]
    near = [known[each] for each in get_close_matches(loosely(typed), alike, 1, NEAR_MISS)]
    if not near or new:
        return typed
    if not sys.stdin.isatty():
        raise UserError(
            f"There is no class '{typed}'. Did you mean '{near[0]}'? For a new class, add --new."
        )
    return (
        typed
        if input(f"There is no class '{typed}'. Did you mean '{near[0]}'? [Y/n] ")
        .lower()
        .startswith("n")
        else near[0]
    )
