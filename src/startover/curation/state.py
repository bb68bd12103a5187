"""The one definition of a curated folder: the last run's result, and all that the person said."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from startover.datasets.corrections import Apart, Images, Said, apply
from startover.datasets.log import (
    EXCLUDED,
    KEPT,
    Action,
    Item,
    in_force,
    is_unnamed,
    unnamed,
)

NO_CLUSTER = -1  # of an excluded image, and of one that came back after the run


class Last(NamedTuple):
    """A run's result. Its table also has each image's `hash`, `given` label and `change`."""

    table: pd.DataFrame
    images: Images
    run: str  # tells it from every other result
    revision: int  # how many actions the log had when the run began
    time: int  # of the last of those
    unused: int  # the first number that no group has had
    classes: int | None = None  # the count that the run was given, or 0


@dataclass(frozen=True)
class State:
    last: Last
    log: Sequence[Action]
    table: pd.DataFrame  # as everyone sees it; `group` is empty for no cluster
    apart: list[Apart]
    numbers: dict[str, int]  # of the groups
    heirs: dict[
        int, tuple[int, str | None]
    ]  # the number and name that the model's clusters have now
    unused: int

    @cached_property
    def members(self) -> dict[str, np.ndarray]:
        """The rows of each group. An outlier is in none."""
        groups = self.table["group"].where(~self.table["outlier"], "")
        return {str(g): rows for g, rows in groups.groupby(groups).indices.items() if g}  # type: ignore[misc]

    @property
    def classes(self) -> list[str]:
        return sorted(group for group in self.members if not is_unnamed(group))

    def corrected(self, predicted: pd.DataFrame, images: Sequence[tuple[str, str]]) -> pd.DataFrame:
        """The model's verdicts on further images, under the present numbers and names.

        `images` gives their hashes and their paths or ids. One of the collection is as it is shown.
        """
        pairs = zip(predicted["cluster"], predicted["label"], strict=True)
        heirs = pd.DataFrame([self.heirs.get(pair[0], pair) for pair in pairs])
        table = predicted.assign(
            cluster=heirs[0], label=heirs[1].astype("str").mask(predicted["outlier"])
        )
        known, out = self.last.images, (self.table["split"] == "excluded").to_numpy()
        own = {}
        for place, (content, name) in enumerate(images):
            if copies := known.copies.get(content):
                row = known.find(name)
                own[place] = row if row in copies else min(copies, key=lambda copy: out[copy])
        for column in table:
            table.loc[list(own), column] = self.table[column].iloc[list(own.values())].array
        return table


def state(last: Last, log: Sequence[Action]) -> State:
    """A label that was said or given stands. Any other image is where the model put it, unless it
    followed a later action, or the person has said that it is not of that group.
    """
    held, table = in_force(log), last.table
    said = apply(held.values(), last.images)
    stated = said.labels != ""
    groups, earlier, numbers = _predicted(last, log, held)
    groups, heirs = groups[: len(table)], groups[len(table) :]
    _keep_apart(groups, said.apart)
    groups[stated] = said.labels[stated]
    groups[said.excluded] = ""
    unused = 1 + max([last.unused - 1, *(n for action in log for n in action.numbers.values())])
    numbers = _unique(numbers, {*groups, *heirs} - {""}, {*groups}, unused)
    # A name that no image bears any more is unknown to the next run, so it is not shown now.
    names = {name for name in set(said.labels[~said.excluded]) if name and not is_unnamed(name)}
    shown = {group: group if group in names else unnamed(n) for group, n in numbers.items()}
    now = pd.Series(groups).map(shown | {"": ""}).to_numpy(object)
    numbers = {shown[group]: number for group, number in numbers.items()}
    became = (shown[group] for group in heirs)
    pairs = ((numbers[group], None if is_unnamed(group) else group) for group in became)
    apart = [Apart(shown.get(a, a), shown.get(b, b), rows) for a, b, rows in said.apart]
    table = _table(table, now, numbers, said)
    unused = max([unused, *(number + 1 for number in numbers.values())])
    return State(last, log, table, apart, numbers, dict(zip(earlier, pairs, strict=True)), unused)


def _predicted(
    last: Last, log: Sequence[Action], held: Mapping[int, Action]
) -> tuple[np.ndarray, list[int], dict[str, int]]:
    """Each image's group by the model, and then that of each of the model's clusters; the numbers
    of those clusters; and the numbers of names.

    The run has obeyed some actions. Those that have been undone since are taken out of its result,
    and the later ones are put in.
    """
    table, images = last.table, last.images
    known = table.dropna(subset="label").drop_duplicates("label")
    names = dict(zip(known["cluster"].tolist(), known["label"], strict=True))
    own = {n: names.get(n, unnamed(n)) for n in set(table["cluster"].tolist()) - {NO_CLUSTER}}
    groups = table["cluster"].map(own).fillna("").to_numpy(object)
    groups = np.concatenate([groups, np.array(list(own.values()), object)])
    numbers = {name: number for action in log for name, number in action.numbers.items()}
    numbers |= {name: number for number, name in names.items()}
    same_log = 0 < last.revision <= len(log) and log[last.revision - 1].time == last.time
    obeyed = in_force(log[: last.revision]) if same_log else {}
    later: dict[str, str] = {}  # what the renamings since an action have made of a group
    for number, action in reversed(obeyed.items()):
        if (gone := _lacking(action, held.get(number))) is not None:
            if gone.old and not gone.merges:
                groups[groups == later.get(gone.new, gone.new)] = gone.old
            for before, _, members in gone.followed:
                groups[images.rows(members)] = later.get(before, before)
            for item in gone.items:
                groups[images.alike(item) if item.was else []] = later.get(item.was, item.was)
            numbers |= gone.numbers
        if action.old and number in held and held[number].old:
            later[action.old] = later.get(action.new, action.new)
    for number, action in held.items():
        if (new := _lacking(action, obeyed.get(number))) is not None:
            if new.old:
                groups[groups == new.old] = new.new
            for _, after, members in new.followed if new.run in ("", last.run) else ():
                groups[images.rows(members)] = after
            numbers |= new.numbers
    return groups, list(own), numbers


def _lacking(action: Action, other: Action | None) -> Action | None:
    """What of an action its `other` form lacks, from which rows may have been withdrawn."""
    if other is None or other is action:
        return action if other is None else None
    paths = {item.path for item in other.items}
    items: list[Item] = [item for item in action.items if item.path not in paths]
    whole = action.old != other.old or action.followed != other.followed
    return replace(action, items=items) if whole else Action(items=items)


def _keep_apart(groups: np.ndarray, apart: Sequence[Apart]) -> None:
    """An image in a group that it is not of goes back to where the person last left it."""
    home, barred = groups.copy(), np.zeros(len(groups), bool)
    for each in apart:
        home[each.rows] = each.home
        barred[each.rows] |= groups[each.rows] == each.other
    groups[barred] = home[barred]


def _unique(
    numbers: Mapping[str, int], groups: set[str], used: set[str], unused: int
) -> dict[str, int]:
    """A number for each group. Those that are `used` by some image come first."""
    found = {group: int(group[1:]) for group in groups if is_unnamed(group)}
    taken = set(found.values())
    unused = max([unused, *(number + 1 for number in taken)])
    for name in sorted(groups - found.keys(), key=lambda name: (name not in used, name)):
        if (number := numbers.get(name)) is None or number in taken:
            number, unused = unused, unused + 1
        found[name] = number
        taken.add(number)
    return found


def _table(
    last: pd.DataFrame, groups: np.ndarray, numbers: Mapping[str, int], said: Said
) -> pd.DataFrame:
    group = pd.Series(groups, last.index, "str")
    stated, excluded = (said.labels != "") & ~said.excluded, said.excluded
    named = group.isin([name for name in numbers if not is_unnamed(name)])
    source = pd.Series(said.sources, last.index, "str").where(stated).mask(excluded, EXCLUDED)
    labelled, outlier = stated & (source != KEPT), last["outlier"] & ~stated & ~excluded
    clusters = group.map(numbers).fillna(NO_CLUSTER).astype("int64")
    # A confidence of 1 stood for a label, which may have been taken back since.
    confidence = last["confidence"].mask((last["split"] == "labelled") & ~stated).mask(labelled, 1)
    return last.assign(
        group=group,
        cluster=clusters,
        label=group.where(named & ~outlier),
        confidence=confidence,
        split=np.select([excluded, labelled & named], ["excluded", "labelled"], "unlabelled"),
        doubtful=last["doubtful"] & ~stated & ~excluded,
        source=source,
        outlier=outlier,
        suspect=last["suspect"] & labelled & (clusters == last["cluster"]) & ~said.vouched,
        duplicate_of=_stacks(last, excluded),
    )


def _stacks(last: pd.DataFrame, excluded: np.ndarray) -> pd.Series:
    """Where the image that stood for its near copies is excluded, the next one does."""
    left = last.loc[last["duplicate_of"].notna() & ~excluded, ["id", "duplicate_of"]]
    orphans = left[left["duplicate_of"].isin(last.loc[excluded, "id"])]
    heads = (
        orphans.groupby("duplicate_of")["id"].transform("first").combine_first(left["duplicate_of"])
    )
    return heads.where(heads != left["id"]).reindex(last.index).astype("str")
