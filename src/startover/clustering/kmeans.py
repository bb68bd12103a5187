"""Plain k-means, and what it shares with the semi-supervised kind."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

RESTARTS = 10
FULL_EFFORT_ROWS = 10_000


class Clustering(NamedTuple):
    clusters: np.ndarray  # (N,)
    centres: np.ndarray  # (K, D)
    inertia: float  # the summed squared distance of the rows to their centres


def restarts_for(rows: int, most: int) -> int:
    """Beyond 10,000 rows the restarts shrink, so that their total cost stays level."""
    return max(1, min(most, most * FULL_EFFORT_ROWS // rows))


def kmeans(features: np.ndarray, count: int, seed: int, restarts: int = RESTARTS) -> Clustering:
    model = KMeans(count, n_init=restarts_for(len(features), restarts), random_state=seed)
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):  # duplicates
        model.fit(features)
    return Clustering(model.labels_.astype(np.int64), model.cluster_centers_, model.inertia_)
