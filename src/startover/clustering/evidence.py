"""How likely it is that two clusters are one class.

Each clue is a ratio or a share, so that none depends on the backbone's scale. Their weights are
those of a logistic regression, which `python -m benchmarks.yardstick fit` repeats.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu

from startover.clustering.arrays import blocks, membership, nearest, sizes_of, unit
from startover.clustering.graph import between_clusters, degrees

WALKS = (10, 40)  # steps
WEIGHTS = {
    "constant": -3.05,
    "short_walks": 3.79,  # how far they end in the same places, from the one and from the other
    "long_walks": 1.09,
    "gap": -0.47,  # between the means, against the spread within
    "known_gap": 1.29,  # the same, between a known class and the nearest other one
    "known_classes": 0.64,  # how far there are enough of them to tell that
    "missing_labels": -0.65,  # that the one would have, if it belonged to the other's known class
    "width": -1.65,  # the distance between their images, against that within clusters
    "joint_size": 0.07,  # against the largest known class
    "smaller_size": -0.33,  # against the usual known class
    "way_out": 0.52,  # the share of the smaller one's outward links that lead to the other
}
# Scraps of several classes are like no other cluster. Those that hold together much less than is
# usual are therefore pushed to join one.
LOOSE, LOOSE_PUSH = 0.8, 6.0


class Scene(NamedTuple):
    """The images that are grouped."""

    points: np.ndarray  # (N, D) whitened
    plain: np.ndarray  # (N, D) centred unit rows, before the whitening
    graph: csr_array
    neighbours: int  # that each image is linked to
    walks: list[np.ndarray]
    labels: np.ndarray  # (N,) the known classes, which are the first clusters; or -1


class Pairs(NamedTuple):
    first: np.ndarray  # (P,) the lower number
    second: np.ndarray
    clues: dict[str, np.ndarray]
    looseness: np.ndarray

    def odds(self) -> np.ndarray:
        """The logarithm of the odds that each pair is one class."""
        weighed = sum(WEIGHTS[name] * clue for name, clue in self.clues.items())
        return weighed + LOOSE_PUSH * self.looseness


class _Likeness:
    """Mean cosines between two different images: `within` each cluster, and across two."""

    def __init__(self, rows: np.ndarray, members: csr_array, sizes: np.ndarray) -> None:
        self.means = members @ rows / sizes[:, None]
        lengths = np.einsum("kd,kd->k", self.means, self.means)
        self.within = (sizes * lengths - 1) / (sizes - 1).clip(1)

    def across(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        count, width = self.means.shape
        if count**2 < 100 * len(first):  # one product is then quicker than gathering rows
            return (self.means @ self.means.T)[first, second]
        pairs = ((self.means[first[p]], self.means[second[p]]) for p in blocks(len(first), width))
        return np.concatenate([np.einsum("pd,pd->p", *pair) for pair in pairs])

    def gap(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        spread = (1 - (self.within[first] + self.within[second]) / 2).clip(1e-4)
        return np.log(((1 - self.across(first, second)) / spread - 1).clip(0) + 0.02)


def weigh(scene: Scene, clusters: np.ndarray) -> Pairs:
    """Every pair of linked clusters but those of two known classes. There must be a new one."""
    count, old = clusters.max() + 1, scene.labels.max() + 1
    members, sizes = membership(clusters, count), sizes_of(clusters, count).astype(np.float32)
    white, plain, short, long = (
        _Likeness(rows, members, sizes) for rows in (scene.points, scene.plain, *scene.walks)
    )
    links = between_clusters(scene.graph, clusters)
    a, b, weight = _candidates(links, white.means, old)
    inside, total = links.diagonal(), degrees(links)
    smaller, held = np.where(sizes[a] > sizes[b], b, a), inside / total
    usual = np.log(sizes[:old] if old else sizes)
    enough = old / (old + 4) * (old > 1)
    spread = np.average(1 - plain.within, weights=sizes).clip(1e-4)
    clues = {
        "constant": 1,
        "short_walks": short.across(a, b) / np.sqrt((short.within[a] * short.within[b]).clip(0.01)),
        "long_walks": long.across(a, b),
        "gap": white.gap(a, b),
        "known_gap": enough and enough * _known_gap(white, old),
        "known_classes": enough,
        "missing_labels": np.log1p(
            sizes_of(scene.labels, count)[a] * np.log1p(sizes[b] / sizes[a])
        ),
        "width": np.log((1 - plain.across(a, b)).clip(1e-4) / spread),
        "joint_size": (np.log(sizes[a] + sizes[b]) - usual.max()) * (old > 0),
        "smaller_size": (np.log(sizes[smaller]) - np.median(usual)) * (old > 0),
        "way_out": np.log((weight + 1e-3) / ((total - inside)[smaller].clip(0) + 1)),
    }
    looser = np.where(a < old, held[b], np.minimum(held[a], held[b]))
    looseness = (1 - looser * total.sum() / max(inside.sum(), 1e-6) / LOOSE).clip(0)
    return Pairs(a, b, {name: clue + np.zeros(len(a)) for name, clue in clues.items()}, looseness)


def _candidates(links: csr_array, means: np.ndarray, old: int) -> tuple[np.ndarray, ...]:
    """Their two numbers and their links' weight. Each new cluster and its nearest one count too."""
    closest = nearest(unit(means), 1)[0][:, 0]
    beside = membership(closest, len(means)) * np.float32(1e-6)
    pairs = triu(links + beside + beside.T, 1).tocoo()
    return tuple(each[pairs.col >= old] for each in (pairs.row, pairs.col, pairs.data))


def _known_gap(white: _Likeness, old: int) -> float:
    closest = nearest(white.means[:old], min(3, old - 1))[0]
    gaps = white.gap(np.arange(old).repeat(closest.shape[1]), closest.ravel())
    return float(np.median(gaps.reshape(closest.shape).min(axis=1)))
