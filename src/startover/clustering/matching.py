"""Matching clusters to classes, one to one."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def contingency(
    clusters: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Images per (cluster, class), and each image's row and column in that table."""
    cluster_ids, rows = np.unique(clusters, return_inverse=True)
    class_ids, columns = np.unique(classes, return_inverse=True)
    counts = np.zeros((len(cluster_ids), len(class_ids)), np.int64)
    np.add.at(counts, (rows, columns), 1)
    return counts, rows, columns


def matched(clusters: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(N,) whether each image is right under the best matching (Hungarian method)."""
    counts, rows, columns = contingency(clusters, classes)
    matched_rows, matched_columns = linear_sum_assignment(counts, maximize=True)
    class_of = np.full(len(counts), -1)
    class_of[matched_rows] = matched_columns
    return class_of[rows] == columns
