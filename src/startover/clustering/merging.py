"""Cutting the graph too finely, and merging the pieces for as long as the evidence lasts."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu

from startover.clustering.arrays import consecutive, membership, sizes_of
from startover.clustering.evidence import Pairs, Scene, weigh
from startover.clustering.graph import between_clusters, degrees

PIECE = 3  # images, at least
LEAST_ODDS = 0.0  # their logarithm, for a merge
HABIT = 2.0  # added to them for parts of one earlier cluster, and taken off for others


class Earlier(NamedTuple):
    """A result that is being corrected. Only its `touched` rows are grouped again."""

    clusters: np.ndarray
    touched: np.ndarray

    def odds(self, pairs: Pairs, clusters: np.ndarray) -> np.ndarray:
        """What was together tends to join again, and what was apart to stay so."""
        count, a, b = clusters.max() + 1, pairs.first, pairs.second
        homes = membership(clusters, count) @ membership(self.clusters, self.clusters.max() + 1).T
        together = (homes[a] * homes[b]).sum(axis=1) > 0
        open_ = sizes_of(clusters[self.touched], count) > 0
        return np.where(open_[a] | open_[b], pairs.odds() + np.where(together, HABIT, -HABIT), -99)


class Level(NamedTuple):
    """Clusters, and the pairs of them that are merged next, the likeliest first."""

    clusters: np.ndarray
    pairs: np.ndarray  # (2, P)
    odds: np.ndarray  # (P,)

    @property
    def size(self) -> int:
        return int(self.clusters.max()) + 1

    def after(self, merges: int) -> np.ndarray:
        return _joined(self.clusters, *self.pairs[:, :merges])


class Hierarchy:
    """All levels from the pieces upwards. Each is computed when it is first needed."""

    def __init__(
        self,
        scene: Scene,
        at_least: int = 0,
        *,
        start: np.ndarray | None = None,
        earlier: Earlier | None = None,
    ) -> None:
        """There are `at_least` so many pieces, if there are enough unlabelled rows."""
        start = pieces(scene.graph, scene.labels, PIECE) if start is None else start
        if start.max() + 1 < at_least:
            start = pieces(scene.graph, scene.labels, 1)
        self.levels, self._more = list[Level](), _levels(scene, start, earlier)

    def __iter__(self) -> Iterator[Level]:
        yield from list(self.levels)
        for level in self._more:
            self.levels.append(level)
            yield level

    def likeliest_count(self) -> int:
        """That at which the next merge is more likely wrong than right."""
        level = next(each for each in self if each.odds.max(initial=-np.inf) <= LEAST_ODDS)
        return level.size

    def objection(self, count: int) -> float:
        """The strongest odds against `count` clusters: of a merge that it needs, or leaves out."""
        lowest = min(count, self.likeliest_count())
        levels = list(takewhile(lambda level: level.size > lowest, self))
        needed = [-level.odds[: max(0, level.size - count)] for level in levels]
        omitted = [level.odds[max(0, level.size - count) :] for level in levels if count > lowest]
        return float(np.concatenate([[0], *needed, *omitted]).max())

    def cut(self, count: int) -> np.ndarray:
        level = next(
            each for each in self if each.size - len(each.odds) <= count or not each.odds.size
        )
        return level.after(max(0, level.size - count))


def pieces(graph: csr_array, labels: np.ndarray, least: int) -> np.ndarray:
    """Groups of a few close rows. Those with a labelled row are joined, and bear its class."""
    clusters = np.arange(len(labels))
    while True:
        count, links = clusters.max() + 1, between_clusters(graph, clusters)
        classes, sizes, total = np.full(count, -1), sizes_of(clusters, count), degrees(links)
        np.maximum.at(classes, clusters, labels)
        pairs = triu(links, 1).tocoo()
        a, b = pairs.row, pairs.col
        agreeing = (np.minimum(classes[a], classes[b]) < 0) | (classes[a] == classes[b])
        open_ = np.flatnonzero(agreeing & (np.minimum(sizes[a], sizes[b]) < least))
        if not len(open_):
            numbers = np.where(classes >= 0, classes, labels.max() + 1 + np.arange(count))
            return consecutive(numbers)[clusters]
        a, b = a[open_], b[open_]
        best = _mutually_best(a, b, pairs.data[open_] / (total[a] * total[b]))
        clusters = _joined(clusters, a[best], b[best])


def _levels(scene: Scene, clusters: np.ndarray, earlier: Earlier | None) -> Iterator[Level]:
    while clusters.max() + 1 > max(1, scene.labels.max() + 1):
        pairs = weigh(scene, clusters)
        odds = earlier.odds(pairs, clusters) if earlier else pairs.odds()
        best = _mutually_best(pairs.first, pairs.second, odds)
        # The weaker half waits, because the other merges will change its evidence.
        sure = int((odds[best] > LEAST_ODDS).sum()) or len(best) // 4
        best = best[: max(1, (sure + 1) // 2)]
        level = Level(clusters, np.stack([pairs.first[best], pairs.second[best]]), odds[best])
        yield level
        clusters = level.after(len(best))
    yield Level(clusters, np.empty((2, 0), np.int64), np.empty(0))


def _mutually_best(first: np.ndarray, second: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The pairs that score highest for both their members, the highest first."""
    order, ranks = np.argsort(-scores, kind="stable"), np.arange(len(scores))
    best = np.full(second.max() + 1, len(scores))
    for members in first, second:
        np.minimum.at(best, members[order], ranks)
    return order[(best[first[order]] == ranks) & (best[second[order]] == ranks)]


def _joined(clusters: np.ndarray, kept: np.ndarray, ended: np.ndarray) -> np.ndarray:
    numbers = np.arange(clusters.max() + 1)
    numbers[ended] = kept
    return consecutive(numbers)[clusters]
