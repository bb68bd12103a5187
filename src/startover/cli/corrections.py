"""The commands that edit a run's corrections.csv, and `startover export`."""

import os
import re
import sys
from difflib import get_close_matches
from pathlib import Path

import pandas as pd

from startover.curation import edits
from startover.curation import export as exporting
from startover.curation.edits import editing
from startover.curation.folder import CORRECTIONS
from startover.curation.result import NO_CLUSTER, Result
from startover.datasets.corrections import BY_CLUSTER, EXCLUDED
from startover.datasets.names import loosely
from startover.errors import UserError, suggest
from startover.io.files import file_hash

NEAR_MISS = 0.8
AFTERWARDS = "Run again to learn from that, or take it back with `startover undo`."


def name(folder: Path, cluster: int, label: str, new: bool) -> None:
    """Doubtful members stay unlabelled, and those corrected one by one keep their correction."""
    with editing(folder) as (result, shown):
        members = _members(shown, str(cluster))
        members = members[~members["source"].isin(["given", "single"])]
        if members.empty or not label.strip():
            raise UserError(
                f"Give a name, and the number of one of the report's clusters: {_numbers(shown)}."
            )
        label = _class_name(label, shown, new)
        print(f"Cluster {cluster} has {len(members)} images, such as {_surest(members)}.")
        _add(result, shown, list(members.index[~members["doubtful"]]), label, BY_CLUSTER)


def label(folder: Path, label: str, images: list[str], new: bool) -> None:
    with editing(folder) as (result, shown):
        _add(result, shown, _places(result, shown, images), _class_name(label, shown, new), "")


def rename(folder: Path, old: str, label: str) -> None:
    with editing(folder) as (result, shown):
        known = _classes(shown)
        if (old := edits.class_name(old, known)) not in known:
            raise UserError(f"There is no class '{old}'. {suggest(old, known)}")
        if not (label := edits.class_name(label, [each for each in known if each != old])):
            raise UserError("A class's name cannot be empty.")
        edits.rename(result, old, label)
        now = "part of" if label in known else "called"
        print(f"The class '{old}' is now {now} '{label}'. {AFTERWARDS}")


def split(folder: Path, cluster: str, label: str | None) -> None:
    """The part that the model proposes becomes a class."""
    from startover.clustering.regrouping import propose_split

    with editing(folder) as (result, shown):
        last, members = result.last(), _members(shown, cluster)
        judged = last.index[last["cluster"] != NO_CLUSTER]
        members = members[members.index.isin(judged)]
        if len(members) < 2:
            raise UserError(f"There is no cluster or class '{cluster}' of two or more images.")
        features = result.features(last)[judged.get_indexer(members.index)]
        part = members[propose_split(features, (members["split"] == "labelled").to_numpy())]
        usual = f"{members['label'].fillna(f'cluster {cluster}').iloc[0]} b"
        print(f"{len(part)} of its {len(members)} images stand apart, such as {_surest(part)}.")
        _add(result, shown, list(part.index), _class_name(label or usual, shown, True), "")


def exclude(folder: Path, images: list[str], cluster: str | None) -> None:
    with editing(folder) as (result, shown):
        places = _places(result, shown, images)
        places += list(_members(shown, cluster).index) if cluster else []
        if not places:
            raise UserError(
                f"Name some images, or with --cluster a class or one of {_numbers(shown)}."
            )
        edits.add(result, shown, dict.fromkeys(places, ""), EXCLUDED)
        print(f"Excluded {edits.images(len(places))}. No file is touched. {AFTERWARDS}")


def undo(folder: Path) -> None:
    with editing(folder) as (result, _):
        print(edits.undo(result))


def export(folder: Path, to: Path | None, copy: bool) -> None:
    print(exporting.export(folder, to, copy))


def _classes(shown: pd.DataFrame) -> list[str]:
    return sorted(shown["label"].dropna().unique())


def _numbers(shown: pd.DataFrame) -> str:
    unnamed = shown.loc[shown["label"].isna() & ~shown["outlier"], "cluster"]
    return ", ".join(map(str, sorted(set(unnamed) - {NO_CLUSTER})))


def _surest(members: pd.DataFrame) -> str:
    return ", ".join(members.nlargest(3, "confidence")["id"])


def _members(shown: pd.DataFrame, cluster: str) -> pd.DataFrame:
    """Of the cluster with this number or, if there is none, of the class with this name."""
    shown = shown[~shown["outlier"] & (shown["cluster"] != NO_CLUSTER)]
    numbered = shown[shown["cluster"].astype("str") == cluster]
    return (
        numbered
        if len(numbered)
        else shown[shown["label"] == edits.class_name(cluster, _classes(shown))]
    )


def _places(result: Result, shown: pd.DataFrame, images: list[str]) -> list[int]:
    find, places = result.finder(shown, Path.cwd()), []
    by_content = dict(zip(shown["hash"], shown.index, strict=True))
    for image in images:
        # A file is known by its content, so an exported link or copy will do.
        by_file = os.path.isfile(image) and not result.embedded
        if (place := by_content.get(file_hash(image)) if by_file else find(image)) is None:
            raise UserError(
                f"{image} is none of the images of {result.folder}. If it is new, run again first."
            )
        places.append(place)
    return places


def _add(result: Result, shown: pd.DataFrame, places: list[int], label: str, source: str) -> None:
    edits.add(result, shown, dict.fromkeys(places, label), source)
    print(
        f"{len(places)} images are now labelled '{label}' in {result.folder / CORRECTIONS}.",
        AFTERWARDS,
    )


def _class_name(typed: str, shown: pd.DataFrame, new: bool) -> str:
    """A name that is almost a known one may be a slip, so the command asks."""
    known = {loosely(each): each for each in _classes(shown)}
    typed = edits.class_name(typed, _classes(shown))
    if new or not typed or loosely(typed) in known:
        return typed
    # Names that differ in their numbers, such as site 1 and site 2, are no slips.
    alike = [each for each in known if re.findall(r"\d+", each) == re.findall(r"\d+", typed)]
    if not (near := [known[n] for n in get_close_matches(loosely(typed), alike, 1, NEAR_MISS)]):
        return typed
    question = f"There is no class '{typed}'. Did you mean '{near[0]}'?"
    if not sys.stdin.isatty():
        raise UserError(f"{question} For a new class, add --new.")
    return typed if input(f"{question} [Y/n] ").lower().startswith("n") else near[0]
