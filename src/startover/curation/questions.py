"""The images whose labels would help most."""

import numpy as np

from startover.clustering.arrays import nearest

NEIGHBOURS = 30
MOST, MOST_ROWS = 10_000, 30_000


def surroundings(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and cosines of each of (N, D) unit points' nearest ones, itself included."""
    return nearest(points, min(NEIGHBOURS, len(points)), points)


def choose(
    near: tuple[np.ndarray, np.ndarray], doubt: np.ndarray, answered: np.ndarray, count: int
) -> np.ndarray:
    """One after another, the row that brings the most doubtful neighbours nearer to a label."""
    rows, cosines = near
    weights = (doubt * ~answered)[rows].astype(np.float32)
    reached = np.where(answered[rows], cosines, cosines[:, -1:]).max(axis=1)  # by the nearest label
    open_, chosen = ~answered, []
    for _ in range(min(count, int(open_.sum()))):
        gains = np.einsum("nk,nk->n", (cosines - reached[rows]).clip(0), weights)
        chosen.append(best := np.where(open_, gains, -1).argmax())
        open_[best], reached[rows[best]] = False, np.maximum(reached[rows[best]], cosines[best])
    return np.array(chosen, np.int64)
