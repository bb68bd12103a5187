"""Clusters of even or equal size, where the labels suggest them and the graph does not object."""

import numpy as np

from startover.clustering.arrays import sizes_of
from startover.discover.graph import between_clusters
from startover.discover.novelty import Novelty
from startover.discover.settling import Settled, Settler

LEAST_CLASSES, LEAST_LABELS, MOST_SPREAD = 3, 8, 0.2
MOST_LINKS_LOST, MOST_RETURNING = 0.06, 0.2
MOST_RANGE = 0.5  # of the sizes' logarithms, where the balancing has succeeded
NEAR_COUNTS = np.array([1, 1.025, 1.05, 1.08])  # known clusters tend to take too many
MOST_CHANGE = 1.3  # of the estimated count
EVEN_CLASSES, EVEN_SPREAD, EVEN_SHARE = 8, 0.45, 0.85


def look_even(clusters: np.ndarray, old: int, novelty: Novelty) -> bool:
    """Whether much is new, and many known classes have come out about equally large."""
    if old < EVEN_CLASSES or old > clusters.max() or novelty.known_share > EVEN_SHARE:
        return False
    return bool(np.log(np.bincount(clusters)[:old]).std() < EVEN_SPREAD)


def labels_look_equal(labels: np.ndarray) -> bool:
    sizes = sizes_of(labels, labels.max() + 1)
    enough = len(sizes) >= LEAST_CLASSES and sizes.mean() >= LEAST_LABELS
    return bool(enough and np.log(sizes).std() < MOST_SPREAD)


def counts_by_size(clusters: np.ndarray, old: int) -> list[int]:
    """The counts near that of these clusters at which all would be as large as the `old` ones."""
    sizes = np.bincount(clusters)
    counts = np.unique((len(clusters) / np.median(sizes[:old]) * NEAR_COUNTS).round().clip(old))
    return counts[np.abs(np.log(counts / len(sizes))) < np.log(MOST_CHANGE)].astype(int).tolist()


def equalised(settle: Settler, free: np.ndarray) -> tuple[float, Settled]:
    """Clusters of equal size, and their cost: the share of images that return if let go.

    The cost is infinite if that is too many, or if the `free` clusters hold clearly more links.
    """
    equal, links = settle(free, equal=True), settle.graph.links
    before, after = (between_clusters(links, each).trace() for each in (free, equal.clusters))
    if (before - after) / links.sum() > MOST_LINKS_LOST:
        return np.inf, equal
    moved = settle(equal.clusters).clusters != equal.clusters
    returning = moved.sum() / max(1, (settle.labels < 0).sum())
    fits = returning < MOST_RETURNING and np.ptp(np.log(np.bincount(equal.clusters))) < MOST_RANGE
    return returning if fits else np.inf, equal
