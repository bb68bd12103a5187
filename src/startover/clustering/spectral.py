"""The graph of nearest neighbours, and coordinates in which its groups are tight."""

import numpy as np
from scipy.linalg import qr
from scipy.sparse import csr_array, diags_array

from startover.clustering.whitening import unit
from startover.selection.neighbours import nearest_neighbours

DECAY = 3  # the last neighbour weighs about e^-3 of the first
SWEEPS, STEPS_PER_SWEEP = 8, 4
WALK = 3  # an eigenvector counts by its eigenvalue to this power


def neighbour_graph(features: np.ndarray, k: int) -> csr_array:
    """Symmetric (N, N) weights. They go by rank, so the features' scale plays no part."""
    count, near = len(features), nearest_neighbours(features, k, gpu=False).rows
    weights = np.tile(np.exp(-DECAY * np.arange(k, dtype=np.float32) / k), count)
    edges = csr_array((weights, (np.arange(count).repeat(k), near.ravel())), (count, count))
    return edges + edges.T


def leading_eigenvectors(graph: csr_array, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Of the normalised graph: `count` eigenvalues, the largest first, and (N, count) vectors.

    By subspace iteration. Lanczos' method misses copies of an eigenvalue, and each class that
    stands wholly apart adds a copy of the largest.
    """
    scale, rows = diags_array(graph.sum(axis=1) ** -0.5), graph.shape[0]
    normalised = scale @ graph @ scale
    width = min(rows, count + count // 2 + 10)
    basis = np.random.default_rng(seed).standard_normal((rows, width), np.float32)
    for _ in range(SWEEPS):
        for _ in range(STEPS_PER_SWEEP):
            basis += normalised @ basis  # the shift keeps negative eigenvalues from leading
        basis = qr(basis, mode="economic")[0]
    values, vectors = np.linalg.eigh(basis.T @ (normalised @ basis))
    return values[::-1][:count], basis @ vectors[:, ::-1][:, :count]


def embed(graph: csr_array, count: int, seed: int) -> np.ndarray:
    """(N, count) unit rows, alike where short walks along the graph end in the same places."""
    values, vectors = leading_eigenvectors(graph, count, seed)
    return unit(vectors * values.clip(0) ** WALK)


def cohesion(graph: csr_array, clusters: np.ndarray, count: int) -> np.ndarray:
    """(count,) the share of each cluster's edge weight that stays inside it."""
    edges = graph.tocoo()
    own, other = clusters[edges.row], clusters[edges.col]
    inside, total = (np.bincount(own, edges.data * kept, count) for kept in (own == other, 1))
    return (inside / total.clip(1e-9)).astype(np.float32)
