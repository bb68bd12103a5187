"""Moving single images to the cluster whose mean and whose members are nearest."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from startover.clustering.arrays import class_means, sizes_of
from startover.clustering.graph import between_clusters, degrees
from startover.clustering.screening import left_out_cosines

VOTE_FLOOR = 0.02  # so that a cluster without any of an image's neighbours can still win it
KEPT = 0.3  # of an image's shares at each step, which keeps them from swinging
BALANCING_STEPS = 5
# Classes count as equal in size if the labels look so, and the graph does not object.
LEAST_CLASSES, LEAST_LABELS, MOST_SPREAD = 3, 8, 0.2
MOST_LINKS_LOST, MOST_RETURNING = 0.06, 0.2
MOST_RANGE = 0.5  # of the sizes' logarithms, where the pull has succeeded


class Pull(NamedTuple):
    """How strongly an image is drawn by the clusters' means, and by its neighbours' votes."""

    means: float
    votes: float
    steps: int

    def logits(self, cosines: np.ndarray, votes: np.ndarray) -> np.ndarray:
        return self.means * cosines + self.votes * np.log(votes + np.float32(VOTE_FLOOR))


FREE, BALANCED = Pull(15.0, 1.0, 8), Pull(20.0, 0.7, 25)


class Settled(NamedTuple):
    clusters: np.ndarray  # (N,)
    bias: np.ndarray  # (K,) that is added to the logits
    pull: Pull


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-60))
    return powers / powers.sum(axis=1, keepdims=True)


def settle(
    points: np.ndarray, graph: csr_array, clusters: np.ndarray, labels: np.ndarray, pull: Pull
) -> Settled:
    """Labelled rows stay, and so does the most typical row of each other cluster.

    With the pull `BALANCED`, a bias for each cluster draws all towards the same size.
    """
    count = clusters.max() + 1
    fixed = labels >= 0
    typical = np.einsum("nd,nd->n", points, class_means(points, clusters, count)[clusters])
    order = np.lexsort((-typical, ~fixed))
    fixed[order[np.unique(clusters[order], return_index=True)[1]]] = True
    shares, bias = np.eye(count, dtype=np.float32)[clusters], np.zeros(count, np.float32)
    wanted = (len(points) / count - sizes_of(clusters[fixed], count)).clip(1)
    voters = (diags_array(1 / degrees(graph)) @ graph)[~fixed]
    for _ in range(pull.steps if not fixed.all() else 0):
        logits = pull.logits(left_out_cosines(points, shares)[~fixed], voters @ shares)
        if pull is BALANCED:
            bias = _balancing(softmax(logits), bias, wanted)
        shares[~fixed] = KEPT * shares[~fixed] + (1 - KEPT) * softmax(logits + bias)
    return Settled(shares.argmax(axis=1), bias, pull)


def _balancing(chances: np.ndarray, bias: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A few of Sinkhorn's steps."""
    for _ in range(BALANCING_STEPS):
        factors = np.exp(bias)
        sizes = factors * ((1 / (chances @ factors)) @ chances)
        bias = bias + np.log(wanted / (sizes + 1e-3)).astype(np.float32)
        bias = (bias - np.median(bias)).clip(-9, 9)
    return bias


def labels_look_balanced(labels: np.ndarray) -> bool:
    sizes = sizes_of(labels, labels.max() + 1)
    enough = len(sizes) >= LEAST_CLASSES and sizes.mean() >= LEAST_LABELS
    return bool(enough and np.log(sizes).std() < MOST_SPREAD)


def settle_balanced(
    points: np.ndarray, graph: csr_array, free: np.ndarray, labels: np.ndarray
) -> tuple[float, Settled]:
    """Clusters of equal size, and their strain: the share of images that return if let go.

    The strain is infinite if that is too many, or if the `free` clusters hold clearly more links.
    """
    balanced = settle(points, graph, free, labels, BALANCED)
    released = settle(points, graph, balanced.clusters, labels, FREE).clusters
    before, after = (between_clusters(graph, each).trace() for each in (free, balanced.clusters))
    returning = (released != balanced.clusters).sum() / max(1, (labels < 0).sum())
    fits = (before - after) / graph.sum() < MOST_LINKS_LOST and returning < MOST_RETURNING
    fits &= np.ptp(np.log(np.bincount(balanced.clusters))) < MOST_RANGE
    return returning if fits else np.inf, balanced
