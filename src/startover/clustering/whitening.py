"""Shrinking the directions in which images of one class differ, such as pose and background."""

from typing import NamedTuple

import numpy as np

from startover.clustering.arrays import class_means, membership, nearest, unit

RIDGE = 0.2  # of the mean variance; without it, directions that few pairs miss would blow up
ROUGH_RIDGE = 0.5
NEIGHBOURS = 6
TRUSTED_LABELS = 100  # with so many, the labels count as much as the neighbours


class Whitening(NamedTuple):
    mean: np.ndarray  # (D,)
    matrix: np.ndarray  # (D, D)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """(N, D) unit rows."""
        return unit((features - self.mean) @ self.matrix)


def fit_whitening(features: np.ndarray, labels: np.ndarray) -> Whitening:
    """From how images of one label differ, and how near neighbours do, which need no label."""
    (count, width), known = features.shape, labels >= 0
    residuals = features[known] - class_means(features, labels, labels.max() + 1)[labels[known]]
    within, mean = _relative(residuals.T @ residuals), features.mean(axis=0)
    rough = Whitening(mean, inverse_root(within, ROUGH_RIDGE))
    near = nearest(rough(features), min(NEIGHBOURS, count // 4))[0]
    pairs = len(residuals) - len(np.unique(labels[known]))
    share = pairs / (pairs + TRUSTED_LABELS)
    scatter = share * within + (1 - share) * _relative(pair_scatter(features - mean, near))
    return Whitening(mean, inverse_root(scatter, RIDGE * (1 + width / count)))


def pair_scatter(features: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The summed outer products of the differences between each row and its (N, k) `near` ones."""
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
