"""Chance that goes by a row's content, so that no name, order or further row changes it."""

import numpy as np

from startover.clustering.arrays import blocks

STRETCH = 1000  # rows that differ by more than rounding get unrelated lots


def draw_lots(features: np.ndarray, seed: int, count: int = 1) -> np.ndarray:
    """(N, count) numbers, spread evenly from 0 to 1, for (N, D) unit rows."""
    directions = np.random.default_rng([seed, count]).normal(0, STRETCH, (features.shape[1], count))
    return np.concatenate([features[part] @ directions % 1 for part in blocks(*features.shape)])
