"""The graph that links each image to its nearest neighbours.

Labels have a part in it only if there are hundreds, so that a further one moves little.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, triu

from startover.clustering.arrays import consecutive, membership, nearest, sizes_of, unit
from startover.discover.lots import draw_lots
from startover.discover.whitening import Whitening, fit_whitening

NEIGHBOURS = 25
DECAY = 2  # by its rank, the last neighbour weighs about e^-2 of the first
LEAST_SHARE = 0.05
WALK_STEPS, SKETCH = 10, 256  # so many random numbers stand for the places where a walk may end
PIECE = 3  # images, at least


class Graph(NamedTuple):
    whitening: Whitening
    points: np.ndarray  # (N, D) whitened unit rows
    plain: np.ndarray  # (N, D) centred unit rows, before the whitening
    links: csr_array  # (N, N) symmetric weights
    neighbours: int  # that each image is linked to
    walks: np.ndarray  # (N, SKETCH) unit rows, alike where random walks end in the same places
    closeness: np.ndarray  # (N,) each row's mean cosine to its nearest ones
    pieces: np.ndarray  # (N,) clusters of a few close rows


def build_graph(
    features: np.ndarray,
    seed: int,
    neighbours: int = NEIGHBOURS,
    apart: np.ndarray | None = None,
    labels: np.ndarray | None = None,
) -> Graph:
    """Of (N, D) unit features. The rows `apart` get no links."""
    whitening = fit_whitening(features, neighbours // 3 + 1, labels)
    points, plain = whitening(features), unit(features - whitening.mean)
    k = min(neighbours, max(1, len(points) // 3), len(points) - 1)
    near, cosines = nearest(points, k)
    links = neighbour_links(near, cosines)
    closeness = (cosines[:, : k // 2 + 1].sum(axis=1) / (k // 2 + 1)).clip(LEAST_SHARE)
    if apart is not None:
        links = within_clusters(links, np.where(apart, np.arange(len(apart)), -1))
    starts = (draw_lots(features, seed, SKETCH) - 0.5).astype(np.float32)
    return Graph(whitening, points, plain, links, k, walk(links, starts), closeness, pieces(links))


def link_weights(cosines: np.ndarray) -> np.ndarray:
    """For each row's (N, k) cosines to its neighbours, the nearest first.

    A weight falls with the rank, and with the cosine as a share of the nearest one. So a small
    class that stands apart has only faint links to the rest.
    """
    k = cosines.shape[1]
    shares = (cosines / cosines[:, :1].clip(1e-3)).clip(LEAST_SHARE, 1)
    return np.exp(-DECAY * np.arange(k, dtype=np.float32) / max(1, k)) * shares**2


def neighbour_links(near: np.ndarray, cosines: np.ndarray) -> csr_array:
    """Symmetric (N, N) weights, from each row's (N, k) nearest ones and its cosines to them."""
    count, k = near.shape
    ends = np.arange(count).repeat(k), near.ravel()
    edges = csr_array((link_weights(cosines).ravel(), ends), (count, count))
    return edges + edges.T


def degrees(links: csr_array) -> np.ndarray:
    return links.sum(axis=1).clip(1e-6)


def walk(links: csr_array, starts: np.ndarray) -> np.ndarray:
    """(N, S) unit rows: the random numbers `starts`, after each has spread along the links."""
    scale = diags_array(degrees(links) ** -0.5)
    step = (scale @ links @ scale + diags_array(np.ones(len(starts), np.float32))) / 2
    for _ in range(WALK_STEPS):
        starts = step @ starts
    return unit(starts)


def pieces(links: csr_array) -> np.ndarray:
    """Rows are joined along their strongest links, until each group has a few."""
    clusters: np.ndarray = np.arange(links.shape[0])
    while True:
        between = between_clusters(links, clusters)
        sizes, total = sizes_of(clusters, between.shape[0]), degrees(between)
        pairs = triu(between, 1).tocoo()
        open_ = np.minimum(sizes[pairs.row], sizes[pairs.col]) < PIECE
        if not open_.any():
            return clusters
        a, b = pairs.row[open_], pairs.col[open_]
        best = mutually_best(a, b, pairs.data[open_] / (total[a] * total[b]))
        clusters = joined(len(sizes), a[best], b[best])[clusters]


def mutually_best(first: np.ndarray, second: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The pairs that score highest for both their members, the highest first."""
    order: np.ndarray = np.argsort(-scores, kind="stable")
    ranks, members = np.arange(len(scores)), np.stack([first[order], second[order]])
    best: np.ndarray = np.full(int(second.max()) + 1, len(scores))
    np.minimum.at(best, members.ravel(), np.tile(ranks, 2))
    return order[best[members].min(axis=0) == ranks]


def joined(count: int, kept: np.ndarray, ended: np.ndarray) -> np.ndarray:
    """New numbers for `count` clusters, once each of `ended` has joined a lower one of `kept`."""
    numbers: np.ndarray = np.arange(count)
    numbers[ended] = kept
    while not np.array_equal(numbers, numbers[numbers]):
        numbers = numbers[numbers]
    return consecutive(numbers)


def between_clusters(links: csr_array, clusters: np.ndarray) -> csr_array:
    """(K, K) the summed weights of the links from each cluster to each."""
    members = membership(clusters, clusters.max() + 1)
    return members @ links @ members.T


def within_clusters(links: csr_array, clusters: np.ndarray) -> csr_array:
    """The graph without its links between different clusters."""
    each = links.tocoo()
    kept = clusters[each.row] == clusters[each.col]
    return csr_array((each.data[kept], (each.row[kept], each.col[kept])), links.shape)


def cohesion(links: csr_array, clusters: np.ndarray) -> np.ndarray:
    """(K,) the share of each cluster's link weight that stays inside it."""
    between = between_clusters(links, clusters)
    return between.diagonal() / degrees(between)
