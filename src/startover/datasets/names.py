"""Telling what a user means by a typed path or label."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from startover.datasets.entries import Entry


def composed(text: str) -> str:
    """macOS spells an accented letter as two characters, and most else as one."""
    return unicodedata.normalize("NFC", text)


def without_fraction(name: str) -> str:
    """pandas writes 3.0 for 3 into a column with empty cells."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", name)


def loosely(label: str) -> str:
    """Equal for labels that may be meant as one class."""
    return without_fraction("".join(re.sub(r"(?<=\D)_|_(?=\D)", "", label).casefold().split()))


def resolve(folder: Path, typed: str) -> str:
    """The file meant by a path that starts at `folder`, and may come from another system."""
    path = os.path.join(folder, os.path.expanduser(typed))
    slashed = path.replace("\\", "/")
    forms = dict.fromkeys([path, slashed, composed(slashed), unicodedata.normalize("NFD", slashed)])
    return os.path.normpath(
        next(filter(os.path.exists, forms), slashed) if len(forms) > 1 else path
    )


class Finder:
    """Finds an image by its id, or by a path that is absolute or starts at `folder`."""

    def __init__(self, entries: Sequence[Entry], folder: Path) -> None:
        shared = Counter(entry.path for entry in entries)  # a photo of several boxes names none
        names = {entry.path: row for row, entry in enumerate(entries) if shared[entry.path] == 1}
        names |= {entry.id: row for row, entry in enumerate(entries)}
        self.rows = {composed(name): row for name, row in names.items()} | names
        self.folder = folder

    def __call__(self, typed: str) -> int | None:
        forms = (typed, resolve(self.folder, typed), os.path.normpath(typed.replace("\\", "/")))
        found = (self.rows.get(form, self.rows.get(composed(form))) for form in forms)
        return next((row for row in found if row is not None), None)
