"""The clues to whether an image is in the right cluster: its own, and those of its cluster."""

import numpy as np
from scipy.special import logit

from startover.clustering.arrays import sizes_of
from startover.discover.checking import Check
from startover.discover.graph import Graph, cohesion
from startover.discover.merging import levels
from startover.discover.novelty import measure_novelty, trust_in
from startover.discover.settling import Settled, softmax
from startover.discover.weights import Clues

IMAGE_CLUES = "lead", "votes", "density"
MOST_SURPRISE, RIVAL_RANGE = 10, (-8, 3)


def image_clues(
    logits: np.ndarray, votes: np.ndarray, density: np.ndarray, usual: float, clusters: np.ndarray
) -> Clues:
    """From N images' (N, K) logits and votes, and their `density` beside the `usual` one."""
    rows = np.arange(len(clusters))
    chance = softmax(logits)[rows, clusters]
    lead = np.log(chance.clip(1e-4) / (1.001 - chance))
    nearness = np.log((1 - usual + 1e-3) / (1 - density + 1e-3)).clip(-2, 1)
    return dict(zip(IMAGE_CLUES, (lead, votes[rows, clusters], nearness), strict=True))


def cluster_clues(graph: Graph, labels: np.ndarray, settled: Settled, check: Check) -> Clues:
    """(K,) arrays. The held-back labels tell how good the features are, and how much is new."""
    clusters, count = settled.clusters, len(settled.bias)
    new, trust = np.arange(count) > labels.max(), trust_in(len(check.labels))
    novelty = measure_novelty(graph, labels)
    clues = {
        "constant": 1,
        "unchecked": 1 - trust,
        "checked": trust * logit(0.01 + 0.98 * check.shares()[0]),
        "known_share": trust * novelty.known_share,
        "known_share_if_new": trust * novelty.known_share * new,
        "surprise_if_new": np.clip(novelty.surprise, 0, MOST_SURPRISE) * new,
        "rival_if_new": _rival_odds(graph, labels, clusters) * new,
        "equal_if_new": settled.equal * new,
        "cohesion": logit(0.02 + 0.96 * cohesion(graph.links, clusters)),
        "labels": np.sqrt(sizes_of(labels, count) / sizes_of(clusters, count)),
    }
    return {name: clue + np.zeros(count) for name, clue in clues.items()}


def _rival_odds(graph: Graph, labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """(K,) the log-odds of each cluster's likeliest merge."""
    odds = np.full(clusters.max() + 1, -np.inf)
    if level := next(levels(graph, clusters, labels), None):
        np.maximum.at(odds, np.append(level.first, level.second), np.tile(level.odds, 2))
    return odds.clip(*RIVAL_RANGE)
