"""Changing which labels a dataset shows, without touching its files."""

from pathlib import Path

import numpy as np

from startover.datasets import sheet
from startover.datasets.entries import Entry, Skipped
from startover.datasets.names import Finder, composed, loosely
from startover.errors import UserError
from startover.io.files import digest

CORRECTIONS = sheet.Columns((("path",), ("label",)), ())


def hide_labels(entries: list[Entry], share: float, seed: int) -> list[Entry]:
    """Make a benchmark: `share` of the classes become new, and the rest show half their labels."""
    members: dict[str, list[str]] = {}
    for entry in entries:
        if entry.label:
            members.setdefault(entry.label, []).append(entry.id)
    names = sorted(members)
    old = np.random.default_rng(seed).permutation(len(names))[
        : max(1, round((1 - share) * len(names)))
    ]
    shown = set()
    for ids in (members[names[number]] for number in old):
        shown |= set(sorted(ids, key=lambda id_: digest([seed, id_]))[: (len(ids) + 1) // 2])
    return [
        entry._replace(split="unlabelled", label=None, truth=entry.label)
        if entry.label and entry.id not in shown
        else entry
        for entry in entries
    ]


def correct(entries: list[Entry], file: Path) -> tuple[list[Entry], list[Skipped]]:
    """Give the images in this CSV file its labels, or none for an empty cell. A later row wins.

    A row whose image has since been moved or deleted is listed, and otherwise left alone.
    """
    find, corrected, skipped = Finder(entries, file.parent), list(entries), []
    spellings = {loosely(entry.label): entry.label for entry in entries if entry.label}
    for line, row in sheet.rows(file, CORRECTIONS):
        typed, label = sheet.unguarded(row["path"]), composed(sheet.unguarded(row["label"]))
        if (place := find(typed)) is None:
            skipped.append(
                Skipped(typed, f"line {line} of {file.name} names no image of the dataset")
            )
            continue
        if spellings.setdefault(loosely(label), label) != label:
            raise UserError(
                f"{file}, line {line}: '{label}' and '{spellings[loosely(label)]}' differ only "
                "in letter case, spacing or a final .0. Spell them alike, or rename one."
            )
        entry = entries[place]
        if label:
            corrected[place] = entry._replace(split="labelled", label=label, truth=None)
        else:
            corrected[place] = entry._replace(split="unlabelled", label=None)
    return corrected, skipped
