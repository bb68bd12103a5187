"""What a user would pick instead. Leiden and EVoC need `pip install '.[peers]'`."""

import random
import warnings

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.yardstick.draws import Draw

CLUSTERERS = ("ward", "kmeans", "leiden", "evoc")
RESOLUTIONS = np.geomspace(0.1, 20, 14)


def peers(collection: Draw) -> dict[str, float]:
    """Ward's clustering and k-means are told the true count."""
    features, count, labels = collection.features, collection.count, collection.labels
    with warnings.catch_warnings(action="ignore"):
        found = {
            "ward": fcluster(ward(features), count, "maxclust"),
            "kmeans": KMeans(count, n_init=3, random_state=0).fit_predict(features),
            "leiden": leiden(features, labels),
            "evoc": evoc(features),
        }
    scores = {name: collection.accuracy(clusters) for name, clusters in found.items()}
    if collection.kind.new == "none":
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        named = model.fit(features[labels >= 0], labels[labels >= 0]).predict(features)
        scores["logistic"] = collection.pinned_accuracy(named)
    return scores


def leiden(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """At the resolution that agrees best with the labels, or without any at 1."""
    import igraph

    igraph.set_random_number_generator(random.Random(0))
    links = kneighbors_graph(features, min(15, len(features) - 1), metric="cosine").nonzero()
    graph, known = igraph.Graph(len(features), np.transpose(links).tolist()), labels >= 0
    tries = [
        np.array(graph.community_leiden("modularity", resolution=each).membership)
        for each in (RESOLUTIONS if known.any() else [1])
    ]
    return max(tries, key=lambda found: adjusted_rand_score(labels[known], found[known]))


def evoc(features: np.ndarray) -> np.ndarray:
    """What it calls noise joins the cluster of the nearest other image."""
    from evoc import EVoC

    clusters = EVoC(random_state=0).fit_predict(features)
    if (kept := clusters >= 0).any():
        clusters = clusters[kept][(features @ features[kept].T).argmax(axis=1)]
    return clusters
