"""The two paths of a dataset's file: where it is stored, and where it is shown.

A stored path has a segment for each axis that decides the file and differs from `UNSTATED`, so it
means the same under all settings, and no change of them overwrites it. A shown path means the
configured settings, but for those that its segments change.
"""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from startover.errors import UserError
from startover.runs.axes import SEGMENT, UNSTATED, deciding, spelt
from startover.runs.facts import Facts
from startover.runs.paths import ALL_SEEDS, RESULTS, STEPS

OF_NO_METHOD = ("pretrained", "bank", "test")


class Place(NamedTuple):
    dataset: str
    segments: dict[str, str]
    plain: str  # the rest of the path, from the dataset's folder on

    @property
    def crops(self) -> str:
        """Of a step of the bank: centre, other or test."""
        return self.plain.split("/")[1].partition("-")[0]

    @property
    def method(self) -> str:
        """Empty for a file that all methods share."""
        head, inside, _ = self.plain.partition("/")
        return head if inside and head not in OF_NO_METHOD else ""


def parse(path: str) -> Place:
    """Of a stored or a shown path. Its segments may come in any order."""
    _, dataset, *folders, name = path.split("/")
    pairs = [part.split("-", 1) for part in folders if re.fullmatch(SEGMENT, part)]
    if len(dict(pairs)) < len(pairs):
        raise UserError(f"{path} names a setting twice.")
    plain = [part for part in folders if part != STEPS and not re.fullmatch(SEGMENT, part)]
    if len(plain) == 1 and plain[0] not in OF_NO_METHOD:
        plain.append(ALL_SEEDS)
    return Place(dataset, dict(pairs), "/".join([*plain, name]))


def stored(facts: Facts, plain: str) -> str:
    return stored_under(facts.name, facts.axes, plain, facts.baselines)


def stored_under(dataset: str, axes: Mapping[str, object], plain: str, own: Collection[str]) -> str:
    names = (name for name in deciding(plain, axes, own) if axes[name] != UNSTATED[name])
    return _joined(f"{RESULTS}/{dataset}/{STEPS}", {n: spelt(axes[n]) for n in names}, plain)


def shown(facts: Facts, segments: Mapping[str, str], plain: str) -> str:
    """With those of a request's `segments` that decide the file, and always with its gamma."""
    segments = {**segments, "gamma": spelt(facts.gamma)}
    names = (name for name in deciding(plain, facts.axes, facts.baselines) if name in segments)
    kept = {name: segments[name] for name in names}
    return _joined(f"{RESULTS}/{facts.name}", kept, plain.replace(f"/{ALL_SEEDS}", "", bool(kept)))


def _joined(folder: str, segments: Mapping[str, str], plain: str) -> str:
    *head, rest = plain.split("/", 1)
    return "/".join([folder, *head, *map("-".join, segments.items()), rest])
