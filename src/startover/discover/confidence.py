"""The clues to whether an image is in the right cluster: its own, and those of its cluster."""

import numpy as np
from scipy.special import logit

from startover.clustering.arrays import sizes_of
from startover.discover.checking import Check
from startover.discover.graph import Graph, cohesion
from startover.discover.novelty import HALF_TRUSTED, measure_novelty
from startover.discover.settling import Settled, softmax
from startover.discover.weights import Clues

IMAGE_CLUES = "lead", "votes", "density"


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
    """(K,) arrays. The held-back labels tell how pure the known clusters are, and the new ones."""
    clusters, count = settled.clusters, len(settled.bias)
    sizes = sizes_of(clusters, count)
    known, held = np.arange(count) <= labels.max(), len(check.labels)
    trust = held / (held + HALF_TRUSTED)
    right, _, lost = check.shares()
    share = measure_novelty(graph, labels).known_share
    joined = (known[clusters[labels < 0]].sum() + 1) / ((labels < 0).sum() + 2)
    purity = np.where(known, share * right / joined, 1 - share * lost / (1 - joined))
    checked = trust * logit(0.01 + 0.98 * right)
    clues = {
        "constant": 1,
        "unchecked": 1 - trust,
        "checked": checked,
        "checked_known": checked * known,
        "known_share": trust * share,
        "purity": trust * np.log(purity.clip(0.05, 1)),
        "equal_new": settled.equal * ~known,
        "cohesion": logit(0.02 + 0.96 * cohesion(graph.links, clusters)),
        "labels": np.sqrt(sizes_of(labels, count) / sizes),
        "size": np.log(sizes / np.median(sizes[clusters])).clip(-2, 2),
    }
    return {name: clue + np.zeros(count) for name, clue in clues.items()}
