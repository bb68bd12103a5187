"""Shrinking the directions in which images of one class differ, such as pose and background."""

from typing import NamedTuple

import numpy as np

from startover.clustering.arrays import membership, nearest, unit

RIDGE = 0.2  # of the mean variance; without it, directions that few pairs miss would blow up
NEIGHBOURS, CLOSE = 6, 0.6
MEAN_ROWS = 1000


class Whitening(NamedTuple):
    mean: np.ndarray  # (D,)
    matrix: np.ndarray  # (D, D)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """(N, D) unit rows."""
        return unit((features - self.mean) @ self.matrix)


def fit_whitening(features: np.ndarray, neighbours: int = NEIGHBOURS) -> Whitening:
    """From how near neighbours differ, which needs no label."""
    (count, width), mean = features.shape, even_mean(features)
    near, cosines = nearest(unit(features - mean), min(neighbours, NEIGHBOURS, count // 4))
    near[cosines < CLOSE * cosines[:, :1]] = -1  # those of a small class lie in other classes
    scatter = pair_scatter(features - mean, near)
    scatter /= max(np.trace(scatter) / width, 1e-8)
    return Whitening(mean, inverse_root(scatter, RIDGE * (1 + width / count)))


def even_mean(features: np.ndarray) -> np.ndarray:
    """A mean of unit rows, which are in random order, in which crowded ones count less.

    Seen from a mean that one large class rules, all other classes would look alike.
    """
    rows = features[:MEAN_ROWS]
    distances = (1 - rows @ rows.T).clip(0)
    rank = min(NEIGHBOURS, len(rows) - 1)
    usual = np.median(np.partition(distances, rank, axis=1)[:, rank]) + np.float32(1e-6)
    weights = 1 / np.exp(-np.square(distances / (2 * usual)).clip(max=50)).sum(axis=1)
    return weights @ rows / weights.sum()


def pair_scatter(features: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The summed outer products of the differences between each row and its `near` ones, but -1."""
    count, k = near.shape
    links = membership(near.ravel(), count) @ membership(np.arange(count).repeat(k), count).T
    links = links + links.T
    return features.T @ (links.sum(axis=1)[:, None] * features - links @ features)


def inverse_root(scatter: np.ndarray, ridge: float) -> np.ndarray:
    """A matrix M for which M.T @ (scatter + ridge I) @ M is I."""
    lower = np.linalg.cholesky(scatter + ridge * np.eye(len(scatter)))
    return np.linalg.inv(lower).T.astype(np.float32, order="C")
