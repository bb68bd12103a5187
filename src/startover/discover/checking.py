"""Checking a grouping against the user's labels: some are held back, and all is grouped again."""

from typing import NamedTuple

import numpy as np

from startover.discover.merging import hierarchy_of
from startover.discover.novelty import can_be_held_back
from startover.discover.partition import settled_at
from startover.discover.preparing import Prepared
from startover.discover.settling import Settled, Settler

FOLDS = 5
NEW = -1  # in place of a class, for any new cluster


class Check(NamedTuple):
    """Where H labelled images landed while their labels were held back."""

    labels: np.ndarray  # (H,)
    landed: np.ndarray  # (H,) a known class, or NEW
    weights: np.ndarray  # (H,) the share of the known classes' images that each stands for

    def shares(self) -> tuple[float, float, float]:
        """Of those images: with their right name, with another one, and in new clusters."""
        right, new = self.landed == self.labels, self.landed == NEW
        return (
            float(self.weights[right].sum()),
            float(self.weights[~right & ~new].sum()),
            float(self.weights[new].sum()),
        )

    def renumbered(self, classes: np.ndarray) -> "Check":
        numbers = np.append(classes, NEW)
        return Check(numbers[self.labels], numbers[self.landed], self.weights)


def folds_of(labels: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The fold that holds each label back, or -1. A class is dealt out evenly, and never whole."""
    rows = np.flatnonzero(can_be_held_back(labels) & ~fixed)
    folds = np.full(len(labels), -1)
    folds[rows[np.argsort(labels[rows], kind="stable")]] = np.arange(len(rows)) % FOLDS
    return folds


def check(prepared: Prepared, fixed: np.ndarray, settled: Settled) -> Check:
    """The labels of the rows `fixed` are never held back."""
    labels, even = prepared.labels, settled.even
    folds, count, old = folds_of(labels, fixed), len(settled.bias), labels.max() + 1
    landed = np.full(len(labels), NEW)
    for fold in range(folds.max() + 1):
        fewer = np.where(folds == fold, -1, labels)
        settle = Settler(prepared.graph_with(fewer), fewer)
        hierarchy = hierarchy_of(settle.graph, fewer, count, even=even)
        again = settled_at(settle, hierarchy, count, even=even)
        again = settle(again.clusters, equal=True) if settled.equal else again
        landed[folds == fold] = again.clusters[folds == fold]
    own, landed = labels[folds >= 0], np.where(landed < old, landed, NEW)[folds >= 0]
    weights = np.bincount(settled.clusters)[own] / np.bincount(own)[own]
    return Check(own, landed, weights / weights.sum())
