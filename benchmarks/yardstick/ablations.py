"""`discover`'s grouping with one part taken out."""

from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.yardstick.draws import Draw
from startover.discover.grouping import group
from startover.discover.novelty import Novelty
from startover.discover.whitening import Whitening

PARTS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "the whitening": {
        "graph.fit_whitening": lambda features, *_: Whitening(
            features.mean(axis=0), np.eye(features.shape[1], dtype=np.float32)
        )
    },
    "the labels' say in the count": {"partition.measure_novelty": lambda *_: Novelty(1, 0, 0)},
    "the test for nothing new": {"counting.CLOSED_ODDS": np.inf},
    "fewer neighbours for small classes": {"preparing.SMALL_CLUSTER": 0},
    "the second merging": {"partition.cut_with_care": lambda _, merges, count: merges.cut(count)},
    "the start from the labels": {"partition.taught": lambda _, __, clusters: clusters},
    "even sizes": {"partition.look_even": lambda *_: False},
    "equal sizes": {"partition.labels_look_equal": lambda _: False},
}


def without_each(collection: Draw) -> dict[str, float]:
    found = {}
    for name, patches in PARTS.items():
        with ExitStack() as stack:
            for target, replacement in patches.items():
                stack.enter_context(patch(f"startover.discover.{target}", replacement))
            unchecked = collection.labels >= 0
            clusters = group(collection.features, collection.labels, named=unchecked).clusters
            found[name] = collection.pinned_accuracy(clusters)
    return found
