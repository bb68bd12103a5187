"""The benchmarks' protocol for hiding labels."""

import numpy as np


def labelled_half(is_old: np.ndarray) -> np.ndarray:
    """Which training rows keep their label: GCD's unstratified half of the old-class rows.

    The published splits come from NumPy's legacy generator and the dataset's own row order.
    """
    rows = np.flatnonzero(is_old)
    labelled = np.zeros(len(is_old), bool)
    labelled[rows[np.random.RandomState(0).permutation(len(rows))[: len(rows) // 2]]] = True
    return labelled
