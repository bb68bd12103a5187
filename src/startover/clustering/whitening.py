"""Shrinking the directions in which images of one class differ, such as pose and background."""

from typing import NamedTuple

import numpy as np

from startover.clustering.semi_supervised import cluster_sums

RIDGE = 0.1  # of the mean variance; without it, directions that few labels miss would blow up
ROWS_PER_BLOCK = 4096


class Whitening(NamedTuple):
    mean: np.ndarray  # (D,)
    matrix: np.ndarray  # (D, D)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """(N, D) unit rows."""
        whitened = np.empty_like(features)
        for start in range(0, len(features), ROWS_PER_BLOCK):
            rows = slice(start, start + ROWS_PER_BLOCK)
            whitened[rows] = unit((features[rows] - self.mean) @ self.matrix)
        return whitened


def unit(rows: np.ndarray) -> np.ndarray:
    """The rows at length 1. One of zeros gets a direction too."""
    rows = rows + np.float32(1e-9)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def class_means(features: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """(count, D), with zeros for a class without rows. Rows labelled -1 take no part."""
    sums = cluster_sums(features, labels + 1, count + 1)
    sizes = np.bincount(labels + 1, minlength=count + 1).clip(1)
    return (sums / sizes[:, None])[1:].astype(features.dtype)


def fit_whitening(features: np.ndarray, labels: np.ndarray) -> Whitening:
    """From the covariance within the classes of the rows whose label is not -1."""
    means, known = class_means(features, labels, labels.max() + 1), np.flatnonzero(labels >= 0)
    scatter = np.zeros((features.shape[1],) * 2)
    for rows in np.split(known, range(ROWS_PER_BLOCK, len(known), ROWS_PER_BLOCK)):
        residuals = features[rows] - means[labels[rows]]
        scatter += residuals.T @ residuals
    variances, directions = np.linalg.eigh(scatter)
    relative = variances.clip(0) / max(variances.mean(), 1e-12)
    matrix = directions / np.sqrt(relative + RIDGE)
    mean = features.mean(axis=0, dtype=np.float64)
    return Whitening(mean.astype(features.dtype), matrix.astype(features.dtype))
