"""Making a benchmark of labelled images, by hiding some of their labels."""

import numpy as np

from startover.datasets.entries import Entry
from startover.io.files import digest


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
