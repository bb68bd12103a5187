"""Telling which of some method's clusters are the old classes."""

import numpy as np


def old_first(clusters: np.ndarray, labels: np.ndarray, count: int, old: int) -> np.ndarray:
    """A new number for each of `count` clusters: an old class's, or one after all of those.

    `labels` holds each row's class, below `old`, or -1. Clusters are matched to classes one to
    one, so that the most labelled rows agree. A cluster that shares no row with its class is new.
    """
    # Imported here: the workflow reads this module at every start.
    from scipy.optimize import linear_sum_assignment

    known = labels >= 0
    shared = np.zeros((count, old), np.int64)
    np.add.at(shared, (clusters[known], labels[known]), 1)
    rows, classes = linear_sum_assignment(shared, maximize=True)
    numbers = np.full(count, -1)
    numbers[rows] = np.where(shared[rows, classes] > 0, classes, -1)
    numbers[numbers < 0] = old + np.arange((numbers < 0).sum())
    return numbers
