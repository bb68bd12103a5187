"""Changing which labels a dataset shows, without touching its files."""

import os
import unicodedata
from pathlib import Path

import numpy as np

from startover.datasets import sheet
from startover.datasets.entries import Entry
from startover.errors import UserError
from startover.files import digest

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


def correct(entries: list[Entry], file: Path) -> list[Entry]:
    """Give the images in this CSV file its labels, or none for an empty cell. A later row wins."""
    places = {name: n for n, entry in enumerate(entries) for name in (entry.id, entry.path)}
    spellings = {entry.label.casefold(): entry.label for entry in entries if entry.label}
    corrected = list(entries)
    for line, row in sheet.rows(file, CORRECTIONS):
        # Our own CSV files guard text that looks like a formula with a quote.
        typed, label = row["path"], unicodedata.normalize("NFC", sheet.unguarded(row["label"]))
        names = (sheet.resolve(file.parent, typed), os.path.normpath(typed.replace("\\", "/")))
        if (place := places.get(names[0], places.get(names[1]))) is None:
            raise UserError(
                f"{file}, line {line}: '{typed}' is none of the dataset's readable images. "
                "Mend or remove that line."
            )
        if spellings.setdefault(label.casefold(), label) != label:
            raise UserError(
                f"{file}, line {line}: '{label}' and '{spellings[label.casefold()]}' differ only "
                "in letter case. Spell them alike if they are one class, or rename one."
            )
        entry = entries[place]
        if label:
            corrected[place] = entry._replace(split="labelled", label=label, truth=None)
        else:
            corrected[place] = entry._replace(split="unlabelled", label=None)
    return corrected
