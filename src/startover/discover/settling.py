"""Moving single images to the cluster that a linear discriminant and their neighbours give them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import diags_array

from startover.clustering.arrays import class_means, sizes_of
from startover.discover.graph import Graph, degrees
from startover.discover.whitening import MEAN_ROWS, inverse_root

STEPS, KEPT = 10, 0.3  # at each, an image keeps so much of its shares, or they would swing
LABEL_WEIGHT = 4  # of a label beside a prediction, where there are equally many of both
RIDGE = 0.4  # of the mean variance, for the features and for the scores alike
VOTES, VOTE_FLOOR = 0.7, 0.02  # with the floor, a cluster can win an image without a neighbour
SHARP = 0.8  # of the discriminant's logits, beside the votes
BALANCING_STEPS = 5


class Settled(NamedTuple):
    clusters: np.ndarray  # (N,)
    logits: np.ndarray  # (N, K), for each row as if it had no cluster yet
    votes: np.ndarray  # (N, K) the shares of its neighbours' weight
    weights: np.ndarray  # (K, D) of the discriminant, for whitened rows
    bias: np.ndarray  # (K,)
    equal: bool  # whether the clusters were drawn towards one size
    even: bool = False  # whether they come from a merging that favoured even sizes


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-60))
    return powers / powers.sum(axis=1, keepdims=True)


def vote_logits(votes: np.ndarray) -> np.ndarray:
    return np.log(votes + np.float32(VOTE_FLOOR))


class Discriminant:
    """Linear discriminant analysis as a ridge regression onto the clusters (Hastie et al. 1994).

    A row's own part in that has a closed form and is left out, so no row holds itself in place.
    """

    def __init__(self, graph: Graph, labels: np.ndarray) -> None:
        known, (count, width) = labels >= 0, graph.points.shape
        weight = 1 + LABEL_WEIGHT * np.sqrt((~known).sum() / max(1, int(known.sum())))
        self.weights = np.where(known, weight, 1).astype(np.float32)[:, None]
        self.mean = self.weights[:, 0] @ graph.points / self.weights.sum()
        centred = graph.points - self.mean
        weighted = centred * np.sqrt(self.weights)
        # The ridge holds in the space before the whitening.
        scatter, penalty = weighted.T @ weighted, graph.whitening.matrix.T @ graph.whitening.matrix
        stretch = np.linalg.norm(graph.plain[:MEAN_ROWS] @ graph.whitening.matrix, axis=1)
        variance = self.weights.sum() / width * np.mean(stretch**-2.0)
        self.root = inverse_root(scatter + RIDGE * variance * penalty, 1e-6 * count)
        self.rows = centred @ self.root
        self.leverage = (np.square(self.rows).sum(axis=1, keepdims=True) * self.weights).clip(
            0, 0.99
        )

    def left_out(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (N, K) scores of the regression onto `shares`, and its (D, K) coefficients."""
        targets = shares - self.weights.T @ shares / self.weights.sum()
        coefficients = self.rows.T @ (targets * self.weights)
        return (self.rows @ coefficients - self.leverage * targets) / (
            1 - self.leverage
        ), coefficients

    def __call__(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (N, K) logits, the (D, K) weights that give them from `rows`, and their bias."""
        (scores, coefficients), sizes = self.left_out(shares), shares.sum(axis=0)
        means = shares.T @ scores / sizes[:, None]
        within = (scores.T @ scores - (means.T * sizes) @ means) / len(scores)
        ridge = max(RIDGE * np.trace(within) / len(within), 1e-9)
        directions = np.linalg.solve(within + ridge * np.eye(len(within)), means.T).astype("f4")
        bias = -np.einsum("kj,jk->k", means, directions) / 2
        return scores @ directions + bias, coefficients @ directions, bias


class Settler:
    """Labelled rows stay, and so does the most typical row of each other cluster."""

    def __init__(self, graph: Graph, labels: np.ndarray) -> None:
        self.graph, self.labels, self.discriminant = graph, labels, Discriminant(graph, labels)
        self.voters = diags_array(1 / degrees(graph.links)) @ graph.links

    def __call__(self, clusters: np.ndarray, *, equal: bool = False, steps: int = STEPS) -> Settled:
        """If the clusters are to be `equal`, a bias for each draws all towards the same size."""
        count, fixed, points = clusters.max() + 1, self.labels >= 0, self.graph.points
        typical = np.einsum("nd,nd->n", points, class_means(points, clusters, count)[clusters])
        order = np.lexsort((-typical, ~fixed))
        fixed[order[np.unique(clusters[order], return_index=True)[1]]] = True
        shares, balance = np.eye(count, dtype=np.float32)[clusters], np.zeros(count, np.float32)
        wanted = (len(points) / count - sizes_of(clusters[fixed], count)).clip(1)
        for _ in range(steps * (1 + equal)):
            (logits, weights, bias), votes = self.discriminant(shares), self.voters @ shares
            logits = SHARP * logits + VOTES * vote_logits(votes)
            if equal and not fixed.all():
                balance = _balancing(softmax(logits[~fixed]), balance, wanted)
            logits += balance
            shares[~fixed] = KEPT * shares[~fixed] + (1 - KEPT) * softmax(logits[~fixed])
        weights = SHARP * self.discriminant.root @ weights
        bias = SHARP * bias + balance - self.discriminant.mean @ weights
        clusters = np.where(fixed, clusters, logits.argmax(axis=1))
        return Settled(clusters, logits, votes, weights.T, bias, equal)


def _balancing(chances: np.ndarray, bias: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A few of Sinkhorn's steps."""
    for _ in range(BALANCING_STEPS):
        factors = np.exp(bias)
        sizes = factors * ((1 / (chances @ factors)) @ chances)
        bias = bias + np.log(wanted / (sizes + 1e-3)).astype(np.float32)
        bias = (bias - np.median(bias)).clip(-20, 20)
    return bias
