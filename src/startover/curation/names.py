"""The group that a typed name means."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from startover.datasets.log import UNNAMED, is_unnamed, unnamed
from startover.datasets.names import composed, loosely
from startover.errors import UserError

LONGEST_NAME, NEAR_MISS = 1000, 0.8


def group_of(typed: str, groups: Collection[str]) -> str:
    """One of `groups` if it is spelt alike, or is such as `cluster 7`. Otherwise a new name."""
    if re.search(rf"[\x00-\x1f\x85\u2028\u2029\ud800-\udfff{UNNAMED}]", typed):
        raise UserError(
            f"A class's name cannot hold a line break or a control character: {typed!r}"
        )
    if len(typed) > LONGEST_NAME:
        raise UserError(f"A class's name may have {LONGEST_NAME} characters, not {len(typed):,}.")
    typed = composed(typed.strip())
    if typed in groups or loosely(typed) in (known := {loosely(each): each for each in groups}):
        return typed if typed in groups else known[loosely(typed)]
    if not (titled := re.fullmatch(r"cluster(\d+)", loosely(typed))):
        return typed
    if (group := unnamed(int(titled[1]))) not in groups:
        raise UserError(
            f"There is no unnamed {typed.lower()}, and a class cannot have such a name."
        )
    return group


def near_miss(name: str, groups: Collection[str]) -> str | None:
    """The class for which a new name may be a slip. Those such as site 1 and site 2 are none."""
    known = {loosely(each): each for each in groups if not is_unnamed(each)}
    alike = [each for each in known if re.findall(r"\d+", each) == re.findall(r"\d+", name)]
    near = get_close_matches(loosely(name), alike, 1, NEAR_MISS) if name not in groups else []
    return known[near[0]] if name and near else None
