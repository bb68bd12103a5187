"""What every layout's reader returns."""

from typing import Literal, NamedTuple

Split = Literal["labelled", "unlabelled", "validation"]


class Entry(NamedTuple):
    id: str
    path: str
    split: Split
    label: str | None  # what training may know
    truth: str | None  # the hidden label of an unlabelled image


class Listing(NamedTuple):
    entries: list[Entry]
    classes: int | None  # old plus new, where the benchmark publishes it


def training_entry(id_: str, path: str, name: str, *, labelled: bool) -> Entry:
    """A benchmark's training image, whose class is either shown or hidden."""
    if labelled:
        return Entry(id_, path, "labelled", name, None)
    return Entry(id_, path, "unlabelled", None, name)
