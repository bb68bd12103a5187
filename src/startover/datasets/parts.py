"""A table's column `split`, which sets rows aside for testing or validation."""

import re
from collections.abc import Sequence

from startover.datasets.entries import Entry, Listing
from startover.datasets.names import loosely
from startover.errors import UserError

PARTS = {
    "training": r"|train(ing|val)?|(un)?label+ed|excluded",
    "validation": r"val(id(ation)?)?|dev(elopment)?",
    "test": r"test(ing)?|eval(uation)?|hold-?out|held-?out",
}


def part_of(cell: str, place: str) -> str:
    for part, words in PARTS.items():
        if re.fullmatch(rf"(?:{words})(?:-?(?:set|data|split))?", loosely(cell)):
            return part
    raise UserError(
        f"{place}: the split '{cell}' is none of train, val and test, so it is not plain whether "
        "to train on this row. Use those words, or give the column another name."
    )


def set_aside(listing: Listing, parts: Sequence[str], source: object) -> Listing:
    """`parts` gives each entry's. A test row's label is hidden, and a validation row needs one."""
    entries, tests = list[Entry](), list[Entry]()
    for entry, part in zip(listing.entries, parts, strict=True):
        if part == "training":
            entries.append(entry)
        elif part == "test":
            tests.append(entry._replace(split="test", label=None, truth=entry.label or entry.truth))
        elif entry.label:
            entries.append(entry._replace(split="validation"))
    if "training" not in parts:
        raise UserError(
            f"{source}: the column split sets every row aside, so none is left to train on. "
            "To sort them all the same, give the column another name."
        )
    notes = [
        f"{parts.count(part):,} rows of the {part} split are not trained on, and are not among the "
        "predictions."
        for part in ("validation", "test")
        if part in parts
    ]
    return listing._replace(entries=entries, tests=tuple(tests), notes=(*listing.notes, *notes))
