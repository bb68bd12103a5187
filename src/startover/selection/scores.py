"""Neighbour consistency scores: the paper's Eq. 6 to 8."""

from typing import NamedTuple

import numpy as np

CELLS_PER_BLOCK = 2**21


class Scores(NamedTuple):
    """Three (N,) arrays."""

    corrected: np.ndarray  # the commonest cluster among the neighbours
    score: np.ndarray  # lower is cleaner; infinite where no neighbour agrees
    support: np.ndarray  # the summed similarity to the agreeing neighbours


def consistency_scores(
    clusters: np.ndarray, neighbours: np.ndarray, similarities: np.ndarray
) -> Scores:
    """Score (N,) clusters by their (N, K) neighbours' rows and similarities.

    The score is -log of the share of neighbours whose corrected cluster is the image's own.
    """
    names, dense = np.unique(clusters, return_inverse=True)
    count, k = neighbours.shape
    step = max(1, CELLS_PER_BLOCK // max(len(names), k))
    blocks = [slice(start, start + step) for start in range(0, count, step)]
    corrected = np.concatenate(
        [_vote(dense[neighbours[rows]], similarities[rows], len(names)) for rows in blocks]
    )
    agreeing, support = np.empty((2, count))
    for rows in blocks:
        agrees = corrected[neighbours[rows]] == dense[rows, None]
        agreeing[rows] = agrees.sum(axis=1)
        support[rows] = (similarities[rows] * agrees).sum(axis=1, dtype=np.float64)
    with np.errstate(divide="ignore"):
        return Scores(names[corrected], np.log(k / agreeing), support)


def _vote(votes: np.ndarray, similarities: np.ndarray, clusters: int) -> np.ndarray:
    """Each row's commonest vote; on ties the larger summed similarity, then the lower one."""
    cells = (votes + clusters * np.arange(len(votes))[:, None]).ravel()
    counts = np.bincount(cells, minlength=len(votes) * clusters).reshape(-1, clusters)
    sums = np.bincount(cells, similarities.ravel(), counts.size).reshape(-1, clusters)
    return np.where(counts == counts.max(axis=1, keepdims=True), sums, -np.inf).argmax(axis=1)
