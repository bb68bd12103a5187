"""How many of the unlabelled images belong to known classes, as the labels themselves tell.

Each label in turn is held back, and its image is scored for how well it fits the other labels. If
nothing is new, half of the unlabelled images score higher. Images of new classes score lower.
"""

from typing import NamedTuple

import numpy as np

from startover.clustering.arrays import cluster_sums, nearest, sizes_of, unit
from startover.discover.graph import Graph

HALF_TRUSTED = 10  # labels


class Novelty(NamedTuple):
    known_share: float  # of the unlabelled images
    surprise: float  # by how many standard errors they fit worse than the labelled ones
    trust: float  # from 0, without a label that can be held back, towards 1


def measure_novelty(graph: Graph, labels: np.ndarray) -> Novelty:
    """A rank test (Mann and Whitney 1947) on two scores, among the rows that fit the same class.

    Some classes are tighter than others, and labels are seldom shared out as the images are.
    """
    old, free = labels.max() + 1, labels < 0
    held = np.flatnonzero(can_be_held_back(labels))
    if not len(held) or not free.any():
        return Novelty(1, 0, 0)
    fitted, to_mean = _to_class_means(graph.plain, labels)
    ranks = [
        _higher(fitted, each, free, held) for each in (to_mean, _to_nearest_label(graph, labels))
    ]
    weights = (sizes_of(fitted[free], old) + 1)[fitted[held]] / np.bincount(fitted[held])[
        fitted[held]
    ]
    count = weights.sum() ** 2 / np.square(weights).sum()  # of labels that would tell as much
    higher = count * np.average(np.mean(ranks, axis=0), weights=weights)
    share = min(1, (2 * higher + 1.5) / (count + 2))
    surprise = (count / 2 - higher) / np.sqrt((count + 1) / 12)
    return Novelty(share, surprise, trust_in(len(held)))


def trust_in(labels: int) -> float:
    return labels / (labels + HALF_TRUSTED)


def can_be_held_back(labels: np.ndarray) -> np.ndarray:
    """Whether each row has a label that another row has too."""
    return np.append(sizes_of(labels, labels.max() + 1) > 1, False)[labels]


def _higher(
    fitted: np.ndarray, scores: np.ndarray, free: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """For each `held` row, the share of the `free` ones of its `fitted` class that score higher."""
    shares = np.empty(len(held))
    for label in np.unique(fitted[held]):
        others, own = np.sort(scores[free & (fitted == label)]), fitted[held] == label
        higher = len(others) - np.searchsorted(others, scores[held[own]], "right")
        shares[own] = (higher + 0.5) / (len(others) + 1)
    return shares


def _to_class_means(rows: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The known class with the nearest mean, of which the row itself is no part, and its cosine."""
    sums = cluster_sums(rows, labels, labels.max() + 1)
    cosines, known = rows @ unit(sums).T, np.flatnonzero(labels >= 0)
    others = unit(sums[labels[known]] - rows[known])
    cosines[known, labels[known]] = np.einsum("nd,nd->n", rows[known], others)
    return cosines.argmax(axis=1), cosines.max(axis=1)


def _to_nearest_label(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """The cosine to the nearest other labelled row, as a share of that to the row's neighbours."""
    cosines = nearest(graph.points, 2, graph.points[labels >= 0])[1]
    return np.where(labels >= 0, cosines[:, 1], cosines[:, 0]) / graph.closeness
