"""How likely it is that two clusters are one class.

Each clue is a ratio or a share, so that none depends on the backbone's scale.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from startover.clustering.arrays import blocks, membership, nearest, unit
from startover.discover.graph import Graph, degrees
from startover.discover.weights import Clues


class Sums(NamedTuple):
    """All that the clues need of K clusters, of which the known classes are the first."""

    sizes: np.ndarray  # (K,)
    labels: np.ndarray  # (K,) how many rows have one
    points: np.ndarray  # (K, D), as are the next two, of the graph's arrays of those names
    plain: np.ndarray
    walks: np.ndarray
    links: csr_array  # (K, K)

    def merged(self, numbers: np.ndarray) -> "Sums":
        """Of the clusters that these make up under their new `numbers`."""
        members = membership(numbers, numbers.max() + 1)
        sizes, labels, points, plain, walks, links = (members @ each for each in self)
        return Sums(sizes, labels, points, plain, walks, links @ members.T)


def sums_of(graph: Graph, clusters: np.ndarray, labels: np.ndarray) -> Sums:
    ones, known = np.ones(len(labels), np.float32), (labels >= 0).astype(np.float32)
    return Sums(ones, known, graph.points, graph.plain, graph.walks, graph.links).merged(clusters)


class _Cosines:
    """Mean cosines between two different images: `within` each cluster, and `across` each pair."""

    def __init__(self, sums: np.ndarray, sizes: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
        lengths = np.einsum("kd,kd->k", sums, sums)
        self.within = (lengths - sizes) / (sizes * (sizes - 1)).clip(1)
        if len(sums) ** 2 < 100 * len(a):  # one product is then quicker than gathering rows
            products = (sums @ sums.T)[a, b]
        else:
            pairs = ((sums[a[part]], sums[b[part]]) for part in blocks(len(a), sums.shape[1]))
            products = np.concatenate([np.einsum("pd,pd->p", *pair) for pair in pairs])
        self.across = products / (sizes[a] * sizes[b])


def candidates(sums: Sums, old: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The lower and the higher number of linked clusters, and their links' weight.

    Two of the `old` known classes are no pair. A cluster without links pairs with its nearest one.
    """
    pairs = sums.links.tocoo()
    open_ = (pairs.row < pairs.col) & (pairs.col >= old)
    a, b, weight = pairs.row[open_], pairs.col[open_], pairs.data[open_]
    alone = old + np.flatnonzero(np.bincount(np.append(a, b), minlength=len(sums.sizes))[old:] == 0)
    if len(alone):
        means = unit(sums.points)
        two = nearest(means[alone], 2, means)[0]
        other = np.where(two[:, 0] == alone, two[:, 1], two[:, 0])
        a, b = np.append(a, np.minimum(alone, other)), np.append(b, np.maximum(alone, other))
    return a, b, np.append(weight, np.zeros(len(alone), np.float32))


def merge_clues(sums: Sums, a: np.ndarray, b: np.ndarray, weight: np.ndarray) -> Clues:
    sizes = sums.sizes
    white, plain, walks = (_Cosines(each, sizes, a, b) for each in sums[2:5])
    spread = (1 - (white.within[a] + white.within[b]) / 2).clip(1e-4)
    usual_spread = (1 - plain.within @ sizes / sizes.sum()).clip(1e-4)
    outward = (degrees(sums.links) - sums.links.diagonal()).clip(0)
    return {
        "constant": 1,
        # How far random walks from the one and from the other end in the same places.
        "walks": walks.across / np.sqrt((walks.within[a] * walks.within[b]).clip(0.01)),
        # The distance between their means, against the spread within.
        "gap": np.log(((1 - white.across) / spread - 1).clip(0) + 0.02),
        # The distance between their images, against that within all clusters.
        "width": np.log((1 - plain.across).clip(1e-4) / usual_spread),
        # The share of the smaller one's outward links that lead to the other.
        "links": np.log((weight + 1e-3) / (outward[np.where(sizes[a] > sizes[b], b, a)] + 1)),
        # The labels that the one would have, if it belonged to the other's known class.
        "missing_labels": np.log1p(sums.labels[a] * np.log1p(sizes[b] / sizes[a])),
    }
