"""Clustering accuracy under one matching of clusters to classes, and purity."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def _counts(clusters: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Images per (cluster, class), and each image's row and column in that table."""
    cluster_ids, rows = np.unique(clusters, return_inverse=True)
    class_ids, columns = np.unique(truth, return_inverse=True)
    counts = np.zeros((len(cluster_ids), len(class_ids)), np.int64)
    np.add.at(counts, (rows, columns), 1)
    return counts, rows, columns


def matched(clusters: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(N,) whether each image is right under the best one-to-one matching (Hungarian method)."""
    counts, rows, columns = _counts(clusters, truth)
    matched_rows, matched_columns = linear_sum_assignment(counts, maximize=True)
    class_of = np.full(len(counts), -1)
    class_of[matched_rows] = matched_columns
    return class_of[rows] == columns


def accuracy(clusters: np.ndarray, truth: np.ndarray, old: np.ndarray) -> dict[str, float | None]:
    """All, Old and New in percent; None for a group without images.

    `old` marks the images whose true class is old. All three share one matching.
    """
    right = matched(clusters, truth)
    groups = {"all": right, "old": right[old], "new": right[~old]}
    return {name: 100 * float(hits.mean()) if len(hits) else None for name, hits in groups.items()}


def purity(clusters: np.ndarray, truth: np.ndarray) -> float | None:
    """The percentage of images that belong to their cluster's commonest class."""
    if not len(clusters):
        return None
    return 100 * float(_counts(clusters, truth)[0].max(axis=1).sum()) / len(clusters)
