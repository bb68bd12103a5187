"""How many of the unlabelled images belong to known classes, as the labels themselves tell.

Each label in turn is hidden, and its image is scored for how well it fits the other labels. If
nothing is new, half of the unlabelled images score higher. Images of new classes score lower.
"""

from typing import NamedTuple

import numpy as np

from startover.clustering.arrays import blocks, cluster_sums, nearest, sizes_of, unit
from startover.discover.graph import Graph

HALF_TRUSTED = 10  # labels


class Novelty(NamedTuple):
    known_share: float  # of the unlabelled images
    surprise: float  # by how many standard errors they fit worse than the labelled ones
    trust: float  # from 0, without a label that can be hidden, towards 1


def measure_novelty(graph: Graph, labels: np.ndarray) -> Novelty:
    """A rank test (Mann and Whitney 1947) on the mean of two scores' ranks."""
    hidden = (labels >= 0) & (np.append(sizes_of(labels, labels.max() + 1), 0)[labels] > 1)
    if not (count := int(hidden.sum())) or (labels >= 0).all():
        return Novelty(1, 0, 0)
    higher = 0.0
    for scores in _to_class_means(graph.plain, labels), _to_nearest_label(graph, labels):
        others = np.sort(scores[labels < 0])
        higher += (1 - np.searchsorted(others, scores[hidden]) / len(others)).sum() / 2
    share = min(1, (2 * higher + 1.5) / (count + 2))
    surprise = (count / 2 - higher) / np.sqrt((count + 1) / 12)
    return Novelty(share, surprise, count / (count + HALF_TRUSTED))


def _to_class_means(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The largest cosine to a known class's mean, of which the row itself is no part."""
    sums, scores = cluster_sums(rows, labels, labels.max() + 1), []
    for part in blocks(len(rows), len(sums)):
        cosines, known = rows[part] @ unit(sums).T, np.flatnonzero(labels[part] >= 0)
        own, classes = rows[part][known], labels[part][known]
        cosines[known, classes] = np.einsum("nd,nd->n", own, unit(sums[classes] - own))
        scores.append(cosines.max(axis=1))
    return np.concatenate(scores)


def _to_nearest_label(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """The cosine to the nearest other labelled row, as a share of that to the row's neighbours."""
    cosines = nearest(graph.points, 2, graph.points[labels >= 0])[1]
    return np.where(labels >= 0, cosines[:, 1], cosines[:, 0]) / graph.closeness
