"""`discover`'s grouping with one part taken out."""

from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.yardstick.draws import Draw
from benchmarks.yardstick.scores import accuracy
from startover.clustering.evidence import WEIGHTS
from startover.clustering.grouping import group
from startover.clustering.settling import FREE
from startover.clustering.whitening import Whitening

PARTS: dict[str, dict[str, Any]] = {
    "nothing": {},
    "the whitening": {
        "grouping.fit_whitening": lambda features, *_: Whitening(
            features.mean(axis=0), np.eye(features.shape[1], dtype=np.float32)
        )
    },
    "the even mean": {"whitening.even_mean": lambda features: features.mean(axis=0)},
    "the neighbours in the whitening": {"whitening.NEIGHBOURS": 0},
    "the missing labels' clue": {"evidence.WEIGHTS": WEIGHTS | {"missing_labels": 0}},
    "the push on loose clusters": {"evidence.LOOSE_PUSH": 0},
    "fewer neighbours for small classes": {"graph.SMALL_CLUSTER": 0},
    "the settling": {"grouping.FREE": FREE._replace(steps=0)},
    "equal sizes": {"grouping.labels_look_balanced": lambda _: False},
    "the screening": {
        "screening.originals": lambda features, *_: np.arange(len(features)),
        "screening.junk": lambda features: (np.zeros(len(features), bool), -1.0, 0.5),
        "screening.misfits": lambda _, labels: np.zeros(len(labels), bool),
    },
}


def without_each(collection: Draw) -> dict[str, float]:
    found = {}
    for name, patches in PARTS.items():
        with ExitStack() as stack:
            for target, replacement in patches.items():
                stack.enter_context(patch(f"startover.clustering.{target}", replacement))
            found[name] = accuracy(
                group(collection.features, collection.labels).clusters, collection
            )
    return found
