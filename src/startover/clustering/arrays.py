"""Small operations on rows of features, which the other modules share."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

CELLS_PER_BLOCK = 2**22
GROUP = 16  # columns of which `nearest` first looks only at the largest


def unit(rows: np.ndarray) -> np.ndarray:
    """The rows at length 1. One of zeros gets a direction too."""
    rows = rows + np.float32(1e-9)
    return rows / np.sqrt(np.einsum("...d,...d->...", rows, rows))[..., None]


def directions(features: np.ndarray) -> np.ndarray:
    """Unit rows in float32, from features of any type and scale."""
    found = np.empty(features.shape, np.float32)
    for part in blocks(*features.shape):
        largest = np.abs(features[part]).max(axis=1, keepdims=True)
        found[part] = unit((features[part] / np.where(largest > 0, largest, 1)).astype(np.float32))
    return found


def blocks(count: int, width: int) -> Iterator[slice]:
    """Slices of `count` rows, each with a few million cells if a row has `width`."""
    step = max(1, CELLS_PER_BLOCK // max(1, width))
    return (slice(start, start + step) for start in range(0, count, step))


def membership(clusters: np.ndarray, count: int, dtype: type = np.float32) -> csr_array:
    """(count, N), with a 1 for each row's cluster. Rows of -1 have none."""
    rows = np.flatnonzero(clusters >= 0)
    return csr_array((np.ones(len(rows), dtype), (clusters[rows], rows)), (count, len(clusters)))


def cluster_sums(rows: np.ndarray, clusters: np.ndarray, count: int) -> np.ndarray:
    return membership(clusters, count, rows.dtype.type) @ rows


def sizes_of(clusters: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(clusters + 1, minlength=count + 1)[1:]


def class_means(features: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """(count, D), with zeros for a class without rows. Rows labelled -1 take no part."""
    sizes = sizes_of(labels, count).clip(1).astype(features.dtype)
    return cluster_sums(features, labels, count) / sizes[:, None]


def consecutive(clusters: np.ndarray) -> np.ndarray:
    """The same clusters in the same order, numbered from 0 without gaps."""
    return np.unique(clusters, return_inverse=True)[1]


def nearest(
    queries: np.ndarray, k: int, among: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The (N, k) rows of the largest dot products, the largest first, and those products.

    Without `among`, each query's nearest other queries.
    """
    others = queries if among is None else among
    groups = -(-len(others) // GROUP)
    rows, products = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
    for part in blocks(len(queries), len(others)):
        block = np.empty((len(rows[part]), GROUP * groups), np.float32)
        block[:, len(others) :] = -np.inf
        np.matmul(queries[part], others.T, out=block[:, : len(others)])
        if among is None:
            np.fill_diagonal(block[:, part], -np.inf)
        # The k largest cells lie in the k groups whose maxima are largest.
        best = _largest(block.reshape(-1, GROUP, groups).max(axis=1), min(k, groups))
        columns = (best[:, None] + groups * np.arange(GROUP)[:, None]).reshape(len(block), -1)
        values = np.take_along_axis(block, columns, 1)
        chosen = _largest(values, k)
        order = np.argsort(-np.take_along_axis(values, chosen, 1), axis=1, kind="stable")
        chosen = np.take_along_axis(chosen, order, 1)
        rows[part], products[part] = (np.take_along_axis(a, chosen, 1) for a in (columns, values))
    return rows, products


def _largest(values: np.ndarray, k: int) -> np.ndarray:
    return np.argpartition(values, -max(k, 1), axis=1)[:, values.shape[1] - k :]
