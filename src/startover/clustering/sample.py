"""The rows that stand for a large dataset."""

import numpy as np

from startover.selection.choice import first_of_each

LEAST_LABELLED = 5  # of a class


def sample_rows(labels: np.ndarray, most: int, seed: int) -> np.ndarray:
    """About `most` rows, with some of every class.

    The unlabelled rows get at least half the room, so that a small pile beside large sorted
    classes stays whole.
    """
    order = np.random.default_rng(seed).permutation(len(labels))
    sizes = np.bincount(labels + 1)  # the unlabelled rows first
    unlabelled = min(sizes[0], max(most // 2, most * sizes[0] // len(labels)))
    quotas = np.maximum(sizes * (most - unlabelled) / max(1, sizes[1:].sum()), LEAST_LABELLED)
    quotas[0] = unlabelled
    return np.sort(first_of_each(labels + 1, order, quotas))
