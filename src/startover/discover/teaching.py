"""What the labels alone say: of the images' classes, and of how good some features are."""

import numpy as np

from startover.clustering.arrays import cluster_sums
from startover.discover.settling import softmax

CHANCE_FLOOR = 0.05  # so that a wrong label costs little
PLAIN_ERRORS = 2  # standard errors, beyond which a gain is no chance


def taught(points: np.ndarray, labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The rows of the known classes' clusters go where a ridge regression on the labels says."""
    old, known = labels.max() + 1, labels >= 0
    if old < 2:
        return clusters
    mean = points[known].mean(axis=0)
    rows = points[known] - mean
    sums = cluster_sums(rows, labels[known], old)
    weights = np.linalg.solve(rows.T @ rows + np.eye(len(mean), dtype=np.float32), sums.T)
    return np.where(known | (clusters >= old), clusters, ((points - mean) @ weights).argmax(axis=1))


def label_fit(logits: np.ndarray, labels: np.ndarray) -> float:
    """The labels' log-likelihood, under (N, K) logits in which no row's own label had a part."""
    known = np.flatnonzero(labels >= 0)
    chances = softmax(logits[known] / 2)[np.arange(len(known)), labels[known]]
    return float(np.log(chances + CHANCE_FLOOR).sum())


def left_out_errors(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each labelled row's squared error under a ridge regression on all the others."""
    rows, targets = np.c_[points, np.ones(len(points))], np.eye(labels.max() + 1)[labels]
    inverse = np.linalg.solve(rows.T @ rows + np.eye(rows.shape[1]), rows.T)
    leverage = np.einsum("nd,dn->n", rows, inverse)
    return np.square(rows @ (inverse @ targets) - targets).sum(axis=1) / (1 - leverage) ** 2


def plain_gain(before: np.ndarray, after: np.ndarray) -> float:
    """By how much the same rows' errors have fallen, less what chance could account for."""
    gains = before - after
    return float(gains.mean() - PLAIN_ERRORS * gains.std() / np.sqrt(len(gains)))
