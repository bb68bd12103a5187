"""The rows that stand for a large or lopsided dataset."""

import numpy as np

from startover.selection.choice import first_of_each

LEAST_LABELLED = 5  # of a class, when the labelled rows are thinned


def sample_rows(labels: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Up to `most` rows, of every class, with at most about one labelled for two unlabelled ones.

    Beside a small unsorted pile, large sorted classes would say that no new class fits into it.
    """
    order = np.random.default_rng(seed).permutation(len(labels))
    sizes = np.bincount(labels + 1)  # the unlabelled rows first
    quotas = np.maximum(sizes * sizes[0] / (2 * sizes[1:].sum()), LEAST_LABELLED)
    quotas[0] = sizes[0]
    kept, firsts = (first_of_each(labels + 1, order, quota) for quota in (quotas, 1))
    others = order[np.isin(order, kept) & ~np.isin(order, firsts)]
    return np.union1d(firsts, others[: max(0, most - len(firsts))])
