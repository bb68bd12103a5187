"""Making a benchmark of labelled images, by hiding labels and by thinning classes."""

import math

import numpy as np

from startover.datasets.entries import Entry
from startover.errors import UserError
from startover.io.files import digest


def hide_labels(entries: list[Entry], share: float, seed: int) -> list[Entry]:
    """Make a benchmark: `share` of the classes become new, and the rest show half their labels."""
    members: dict[str, list[str]] = {}
    for entry in entries:
        if entry.split == "labelled" and entry.label:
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
        if entry.split == "labelled" and entry.id not in shown
        else entry
        for entry in entries
    ]


def long_tail(entries: list[Entry], ratio: float, seed: int) -> list[Entry]:
    """Thin the training classes, in a random order, from all of their images down to 1 / `ratio`.

    The shares fall geometrically. A class keeps its proportion of labelled images.
    """
    members: dict[tuple[str, str], list[str]] = {}
    for entry in entries:
        if entry.split == "validation":
            continue
        if not (name := entry.label or entry.truth):
            raise UserError(f"long_tail needs every image's class, and {entry.id} has none.")
        members.setdefault((name, entry.split), []).append(entry.id)
    names = sorted({name for name, _ in members}, key=lambda name: digest(["tail", seed, name]))
    shares = dict(zip(names, ratio ** -np.linspace(0, 1, len(names)), strict=True))
    kept = set()
    for (name, _), ids in members.items():
        size = math.ceil(round(shares[name] * len(ids), 6))
        kept |= set(sorted(ids, key=lambda id_: digest(["tail", seed, id_]))[:size])
    return [entry for entry in entries if entry.id in kept or entry.split == "validation"]
