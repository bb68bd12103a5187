"""Merging the graph's pieces, the likeliest first, until only the known classes are left."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from startover.clustering.arrays import consecutive, membership
from startover.discover.evidence import candidates, merge_clues, sums_of
from startover.discover.graph import Graph, joined, mutually_best
from startover.discover.weights import Clues, log_odds

STEP = 1.0  # of log-odds. Weaker merges wait, because the others will change their evidence.
SIZE_WEIGHT = 1.5

# What is added to the log-odds, from each first cluster's present one and from the pairs of those.
Prior = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Level(NamedTuple):
    """The pairs of clusters that may be merged next."""

    numbers: np.ndarray  # the present cluster of each first one
    first: np.ndarray  # (P,) the lower number
    second: np.ndarray
    clues: Clues
    odds: np.ndarray
    chosen: np.ndarray  # the pairs that are merged, the likeliest first


class Hierarchy(NamedTuple):
    """First clusters, of which the known classes have the lowest numbers, and M merges."""

    start: np.ndarray  # (N,)
    kept: np.ndarray  # (M,) the lowest first cluster of the one part
    ended: np.ndarray  # (M,) that of the other, which is higher
    odds: np.ndarray  # (M,) their logarithm, that the two are one class

    @property
    def counts(self) -> np.ndarray:
        """(M + 1,) the number of clusters before each merge, and after the last."""
        return self.start.max() + 1 - np.arange(len(self.odds) + 1)

    def stop(self, refused: np.ndarray) -> int:
        """The count before the first of the merges that are `refused`."""
        return int(self.counts[np.append(refused, True).argmax()])

    def likeliest_count(self) -> int:
        """That at which the next merge is more likely wrong than right."""
        return self.stop(self.odds <= 0)

    def cut(self, count: int) -> np.ndarray:
        size = self.start.max() + 1
        merges = slice(max(0, size - count))
        return joined(size, self.kept[merges], self.ended[merges])[self.start]


def seeded(pieces: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Pieces with a labelled row join the class that most of their labels name."""
    count, old = pieces.max() + 1, labels.max() + 1
    votes = membership(pieces, count) @ membership(labels, max(1, old)).T
    numbers = np.where(
        votes.sum(axis=1) > 0, votes.toarray().argmax(axis=1), old + np.arange(count)
    )
    return consecutive(np.where(labels >= 0, labels, numbers[pieces]))


def levels(
    graph: Graph, start: np.ndarray, labels: np.ndarray, prior: Prior | None = None
) -> Iterator[Level]:
    sums, old, numbers = sums_of(graph, start, labels), labels.max() + 1, np.arange(start.max() + 1)
    while len(sums.sizes) > max(1, old):
        a, b, weight = candidates(sums, old)
        clues = merge_clues(sums, a, b, weight)
        odds = log_odds("merge", clues) + (prior(numbers, a, b) if prior else 0)
        # A limit on a fixed grid keeps a small change in one place from changing merges elsewhere.
        sure = np.flatnonzero(odds > STEP * np.ceil(odds.max() / STEP - 1.5))
        chosen = sure[mutually_best(a[sure], b[sure], odds[sure])]
        yield Level(numbers, a, b, clues, odds, chosen)
        further = joined(len(sums.sizes), a[chosen], b[chosen])
        sums, numbers = sums.merged(further), further[numbers]


def merge(
    graph: Graph, start: np.ndarray, labels: np.ndarray, prior: Prior | None = None
) -> Hierarchy:
    merges = [(start[:0], start[:0], np.empty(0))]
    for numbers, first, second, _, odds, chosen in levels(graph, start, labels, prior):
        lowest = np.unique(numbers, return_index=True)[1]
        merges.append((lowest[first[chosen]], lowest[second[chosen]], odds[chosen]))
    return Hierarchy(start, *map(np.concatenate, zip(*merges, strict=True)))


def hierarchy_of(
    graph: Graph, labels: np.ndarray, at_least: int = 0, *, even: bool = False
) -> Hierarchy:
    """From the graph's pieces or, if those are not `at_least` so many, from single rows.

    For classes of `even` sizes, small clusters go first, as in Ward's method. Otherwise a few
    clusters would swallow all that look alike.
    """
    start = seeded(graph.pieces, labels)
    if start.max() + 1 < at_least:
        start = seeded(np.arange(len(labels)), labels)

    def by_size(numbers: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        sizes = np.bincount(numbers[start])
        return SIZE_WEIGHT * np.log(1 / sizes[a] + 1 / sizes[b])

    return merge(graph, start, labels, by_size if even else None)
