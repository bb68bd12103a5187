"""Choosing rows: those to train on, as the paper does, and those to ask a person about."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from startover.clustering.naming import old_first
from startover.clustering.neighbour_count import usual_neighbours
from startover.curation import questions
from startover.discover.grouping import group
from startover.library.inputs import encode_labels, one_for_each, unit_features, whole_number
from startover.selection import choice
from startover.selection.neighbours import nearest_neighbours
from startover.selection.scores import consistency_scores


def select(
    features: Any, clusters: Any, labels: Any, *, gamma: float | str = "auto", k: int | None = None
) -> np.ndarray:
    """The rows of the cleanest members of each new cluster, by one round of the paper's selection.

    `clusters` may have any names; the labelled rows tell which are the known classes. `gamma` is
    the quantile that sets how many are taken, and `k` the number of neighbours that judge a row.
    """
    vectors = unit_features(features)
    classes, known = encode_labels(labels, len(vectors))
    given = one_for_each(clusters, len(vectors), "clusters")
    if (absent := given.isna() | given.isin([-1])).any():
        raise ValueError(f"Every row needs a cluster, but row {absent.argmax()} has none.")
    if not len(classes) or len(vectors) < 2:
        raise ValueError("The selection needs labelled rows, whose number limits it, and others.")
    if not (gamma == "auto" or (isinstance(gamma, Real) and 0 <= float(gamma) <= 1)):
        raise ValueError(f'gamma must be "auto" or a number from 0 to 1, not {gamma!r}.')
    found, names = pd.factorize(given)
    found = np.where(known >= 0, known, old_first(found, known, len(names), len(classes))[found])
    new = np.unique(found[found >= len(classes)])
    if not len(new):
        return np.empty(0, np.int64)
    k = usual_neighbours(len(found), len(classes) + len(new)) if k is None else k
    neighbours = nearest_neighbours(vectors, whole_number(k, "k", 1, len(found) - 1), gpu=False)
    scores = consistency_scores(found, *neighbours)
    counts = choice.agreement_counts(found, scores.corrected, new)
    omega = choice.settle_omega(counts, gamma, cap=int((known >= 0).sum()) // len(classes))[1]
    return np.sort(choice.select(found, scores.score, scores.support, new, max(omega, 1)))


def ask(features: Any, labels: Any = None, count: int = 10) -> np.ndarray:
    """Up to `count` unlabelled rows whose labels would help `Discover` most, the best first."""
    vectors, count = unit_features(features), whole_number(count, "count", 1, questions.MOST)
    known = encode_labels(labels, len(vectors))[1]
    found = group(vectors, known, named=known >= 0)  # the order of doubt needs no report card
    distinct = np.flatnonzero((found.original == np.arange(len(known))) & ~found.outlier)
    rows = np.sort(np.random.default_rng(0).permutation(distinct)[: questions.MOST_ROWS])
    near = questions.surroundings(found.classifier.whiten(vectors[rows]))
    return rows[questions.choose(near, 1 - found.confidence[rows], known[rows] >= 0, count)]
