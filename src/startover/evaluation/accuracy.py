"""Clustering accuracy under one matching of clusters to classes, NMI, ARI and purity."""

import numpy as np

from startover.clustering.matching import contingency, matched


def accuracy(clusters: np.ndarray, truth: np.ndarray, old: np.ndarray) -> dict[str, float | None]:
    """All, Old and New in percent; None for a group without images.

    `old` marks the images whose true class is old. All three share one matching.
    """
    right = matched(clusters, truth)
    groups = {"all": right, "old": right[old], "new": right[~old]}
    return {name: 100 * float(hits.mean()) if len(hits) else None for name, hits in groups.items()}


def agreement(clusters: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """The normalised mutual information and the adjusted Rand index, in percent."""
    from sklearn import metrics  # here, because that takes a second

    measures = {"nmi": metrics.normalized_mutual_info_score, "ari": metrics.adjusted_rand_score}
    return {name: 100 * float(measure(truth, clusters)) for name, measure in measures.items()}


def purity(clusters: np.ndarray, truth: np.ndarray) -> float | None:
    """The percentage of images that belong to their cluster's commonest class."""
    if not len(clusters):
        return None
    return 100 * float(contingency(clusters, truth)[0].max(axis=1).sum()) / len(clusters)
