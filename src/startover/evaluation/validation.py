"""How well features separate held-out images of the old classes."""

import numpy as np

from startover.clustering.kmeans import kmeans
from startover.evaluation.accuracy import matched


def clustering_accuracy(features: np.ndarray, labels: np.ndarray, seed: int) -> float:
    """The accuracy in percent of plain k-means with a cluster per label."""
    clusters = kmeans(features, len(np.unique(labels)), seed).clusters
    return 100 * float(matched(clusters, labels).mean())
