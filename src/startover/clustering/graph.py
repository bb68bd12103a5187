"""The graph that links each image to its nearest neighbours, and short walks along it."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from startover.clustering.arrays import membership, nearest, unit

NEIGHBOURS, LEAST_NEIGHBOURS, SMALL_CLUSTER = 25, 5, 18
MOST_NEIGHBOURS, LARGE_CLUSTER, MANY_ROWS = 70, 60, 5000
DECAY = 2  # by its rank, the last neighbour weighs about e^-2 of the first
LEAST_SHARE = 0.05
SKETCH = 256  # random directions that stand for all the places where a walk may end


def neighbours_for(clusters: np.ndarray) -> int:
    """Fewer than usual where nearly all images lie in small clusters, which they would overrun.

    More where many images lie in large ones, of which the usual number would see only parts.
    """
    usual, large = np.quantile(np.bincount(clusters)[clusters], [0.5, 0.9])
    if len(clusters) > MANY_ROWS and usual >= LARGE_CLUSTER:
        return MOST_NEIGHBOURS
    small = usual < SMALL_CLUSTER and large < 2 * SMALL_CLUSTER
    return max(LEAST_NEIGHBOURS, int(usual / 2)) if small else NEIGHBOURS


def link_weights(cosines: np.ndarray) -> np.ndarray:
    """For each row's (N, k) cosines to its neighbours, the nearest first.

    A weight falls with the rank, and with the cosine as a share of the nearest one. So a small
    class that stands apart has only faint links to the rest.
    """
    k = cosines.shape[1]
    shares = (cosines / cosines[:, :1].clip(1e-3)).clip(LEAST_SHARE, 1)
    return np.exp(-DECAY * np.arange(k, dtype=np.float32) / max(1, k)) * shares**2


def neighbour_graph(points: np.ndarray, k: int) -> csr_array:
    """Symmetric (N, N) weights between (N, D) unit rows."""
    count, (near, cosines) = len(points), nearest(points, k)
    ends = np.arange(count).repeat(k), near.ravel()
    edges = csr_array((link_weights(cosines).ravel(), ends), (count, count))
    return edges + edges.T


def degrees(graph: csr_array) -> np.ndarray:
    return graph.sum(axis=1).clip(1e-6)


def walks(graph: csr_array, lengths: tuple[int, ...], seed: int) -> list[np.ndarray]:
    """For each length, unit rows that are alike where random walks end in the same places."""
    scale = diags_array(degrees(graph) ** -0.5)
    step = (scale @ graph @ scale + diags_array(np.ones(graph.shape[0], np.float32))) / 2
    ends, found = np.random.default_rng(seed).standard_normal((graph.shape[0], SKETCH), "f4"), []
    for length in range(1, max(lengths) + 1):
        ends = step @ ends
        found += [unit(ends)] if length in lengths else []
    return found


def between_clusters(graph: csr_array, clusters: np.ndarray) -> csr_array:
    """(K, K) the summed weights of the links from each cluster to each."""
    members = membership(clusters, clusters.max() + 1)
    return members @ graph @ members.T


def within_clusters(graph: csr_array, clusters: np.ndarray) -> csr_array:
    """The graph without its links between different clusters."""
    links = graph.tocoo()
    kept = clusters[links.row] == clusters[links.col]
    return csr_array((links.data[kept], (links.row[kept], links.col[kept])), graph.shape)


def cohesion(graph: csr_array, clusters: np.ndarray) -> np.ndarray:
    """(K,) the share of each cluster's link weight that stays inside it."""
    links = between_clusters(graph, clusters)
    return links.diagonal() / degrees(links)
