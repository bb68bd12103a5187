"""Shrinking the directions in which images of one class differ, such as pose and background."""

from typing import NamedTuple

import numpy as np

from startover.clustering.arrays import class_means, membership, nearest, unit

RIDGE = 0.2  # of the mean variance; without it, directions that few pairs miss would blow up
ROUGH_RIDGE = 0.5
NEIGHBOURS, CLOSE = 6, 0.6
MEAN_ROWS = 1000
TRUSTED_LABELS = 50  # with so many, the labels count as much as the neighbours


class Whitening(NamedTuple):
    mean: np.ndarray  # (D,)
    matrix: np.ndarray  # (D, D)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """(N, D) unit rows."""
        return unit((features - self.mean) @ self.matrix)


def fit_whitening(
    features: np.ndarray, labels: np.ndarray, neighbours: int = NEIGHBOURS
) -> Whitening:
    """From how images of one label differ, and how near neighbours do, which need no label."""
    (count, width), known = features.shape, labels >= 0
    residuals = features[known] - class_means(features, labels, labels.max() + 1)[labels[known]]
    within, mean = _relative(residuals.T @ residuals), even_mean(features)
    rough = Whitening(mean, inverse_root(within, ROUGH_RIDGE))
    near, cosines = nearest(rough(features), min(neighbours, NEIGHBOURS, count // 4))
    near[cosines < CLOSE * cosines[:, :1]] = -1  # those of a small class lie in other classes
    pairs = len(residuals) - len(np.unique(labels[known]))
    share = pairs / (pairs + TRUSTED_LABELS)
    scatter = share * within + (1 - share) * _relative(pair_scatter(features - mean, near))
    return Whitening(mean, inverse_root(scatter, RIDGE * (1 + width / count)))


def even_mean(features: np.ndarray) -> np.ndarray:
    """A mean of unit rows in which crowded ones count less.

    Seen from a mean that one large class rules, all other classes would look alike.
    """
    rows = features[:: -(-len(features) // MEAN_ROWS)]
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


def _relative(scatter: np.ndarray) -> np.ndarray:
    """With a mean variance of 1, unless there is none but rounding."""
    return scatter / max(np.trace(scatter) / len(scatter), 1e-8)
