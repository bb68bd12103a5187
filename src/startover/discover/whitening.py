"""Shrinking the directions in which images of one class differ, such as pose and background."""

from typing import NamedTuple

import numpy as np

from startover.clustering.arrays import class_means, membership, nearest, unit

RIDGE = 0.2  # of the mean variance; without it, directions that few pairs miss would blow up
NEIGHBOURS, CLOSE = 6, 0.6
MEAN_ROWS = 1000
LEAST_LABELS = 200  # beyond one a class; fewer would draw the labelled rows together, and no others


class Whitening(NamedTuple):
    mean: np.ndarray  # (D,)
    matrix: np.ndarray  # (D, D)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """(N, D) unit rows."""
        return unit((features - self.mean) @ self.matrix)


def fit_whitening(
    features: np.ndarray, neighbours: int = NEIGHBOURS, labels: np.ndarray | None = None
) -> Whitening:
    """From how near neighbours differ and, if there are many `labels`, how a class's images do."""
    (count, width), mean = features.shape, even_mean(features)
    near, cosines = nearest(unit(features - mean), min(neighbours, NEIGHBOURS, count // 4))
    near[cosines < CLOSE * cosines[:, :1]] = -1  # those of a small class lie in other classes
    scatter = _relative(pair_scatter(features - mean, near))
    if labels is not None and (share := label_share(labels)):
        known = labels >= 0
        residuals = features[known] - class_means(features, labels, labels.max() + 1)[labels[known]]
        scatter = share * _relative(residuals.T @ residuals) + (1 - share) * scatter
    return Whitening(mean, inverse_root(scatter, RIDGE * (1 + width / count)))


def label_share(labels: np.ndarray) -> float:
    """It grows from nothing, so that no single label changes much."""
    spare = max(0, int((labels >= 0).sum() - (labels.max() + 1)) - LEAST_LABELS)
    return spare / (spare + LEAST_LABELS)


def _relative(scatter: np.ndarray) -> np.ndarray:
    """With a mean variance of 1, unless there is none but rounding."""
    return scatter / max(np.trace(scatter) / len(scatter), 1e-8)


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
