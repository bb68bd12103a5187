"""Near copies of one image, which count once, and sequences of them that drift."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from startover.clustering.arrays import blocks, class_means, nearest
from startover.discover.screening import DENSITY_RANK, LEAST_ROWS, ROUNDING
from startover.selection.choice import first_of_each

# Distances are one less the cosine. A copy lies within a share of the usual spacing or, where
# images are sparse, of the distance to the nearest one beyond a burst.
COPY_SHARE, MOST_COPY_SHARE, MOST_COPY_DISTANCE = 0.15, 0.35, 0.08
BURST = 20  # frames
LEAST_WIDTH = 8  # in fewer dimensions, rows come that near by chance
CELL_ROWS = 4000


class Copies(NamedTuple):
    """(N,) arrays."""

    original: np.ndarray  # the row that stands for each, which may be itself
    counted: np.ndarray  # whether it is an original that counts as an image of its own
    distance: np.ndarray  # below which another row is a copy of it


def find_copies(features: np.ndarray, order: np.ndarray) -> Copies:
    """A row stands for the rows near it that come later in `order`.

    Many rows are compared only within cells, and the originals then within other cells.
    """
    count, spacing = len(order), usual_spacing(features, order)
    distance, original = np.empty(count, np.float32), np.arange(count)
    chained, sequenced, rng = [], [], np.random.default_rng(0)
    for _ in range(1 + (count > 2 * CELL_ROWS)):
        stands = np.bincount(original, minlength=count) > 1
        for cell in _cells(features, order[original[order] == order], rng):
            near, distance[cell] = _near_pairs(features[cell], spacing)
            original[cell] = cell[_leaders(near, stands[cell])]
            chained.append(_to_first(near, cell))
            copied = cell[np.diff(near.indptr) > 1]
            steps = features[copied] @ features[copied].T > 1 - MOST_COPY_SHARE * spacing
            sequenced.append(_to_first(csr_array(steps), copied))
    chains, sequences = _components(chained, count), _components(chained + sequenced, count)
    # A chain of copies counts once for each burst's length, and a sequence that drifts only once.
    drifting = _drifting(features, sequences, spacing)[sequences]
    units, counted = np.where(drifting, count + sequences, chains), np.zeros(count, bool)
    quotas = np.bincount(units, ~drifting).clip(1) / BURST
    counted[first_of_each(units, order[original[order] == order], quotas)] = True
    return Copies(original, counted, distance)


def _to_first(near: csr_array, rows: np.ndarray) -> np.ndarray:
    """(2, N) links from each row to the first one that a path leads to."""
    parts = connected_components(near, directed=False)[1]
    return np.stack([rows, rows[np.unique(parts, return_index=True)[1][parts]]])


def _components(links: list[np.ndarray], count: int) -> np.ndarray:
    ends = np.concatenate(links, axis=1)
    return connected_components(csr_array((np.ones(ends.shape[1]), ends), (count, count)))[1]


def usual_spacing(features: np.ndarray, order: np.ndarray) -> float:
    """The median distance to a near neighbour, where each row counts by its own.

    So the many frames of a clip do not make other images' spacing seem wide.
    """
    if len(order) < LEAST_ROWS or features.shape[1] < LEAST_WIDTH:
        return 0
    cosines = nearest(features[order[: CELL_ROWS // 4]], DENSITY_RANK + 2, features)[1][:, -1]
    spacings = (1 - cosines).clip(1e-9)
    return float(np.quantile(spacings, 0.5, weights=spacings, method="inverted_cdf"))


def _cells(features: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Parts of the rows, in their order, that share the nearest of a few random ones."""
    if len(rows) <= 2 * CELL_ROWS:
        return [rows]
    pivots = features[rng.choice(rows, 2 * len(rows) // CELL_ROWS, replace=False)]
    parts = blocks(len(rows), features.shape[1] + len(pivots))
    closest = np.concatenate([(features[rows[part]] @ pivots.T).argmax(axis=1) for part in parts])
    cells = [rows[closest == pivot] for pivot in np.unique(closest)]
    if len(cells) == 1:  # all are alike
        cells = np.array_split(rows, 2)
    return [part for cell in cells for part in _cells(features, cell, rng)]


def _near_pairs(rows: np.ndarray, spacing: float) -> tuple[csr_array, np.ndarray]:
    """Which rows are copies of each, and the distance that decides it."""
    least, most = np.clip(
        [COPY_SHARE * spacing, MOST_COPY_SHARE * spacing], ROUNDING, MOST_COPY_DISTANCE
    )
    limits, pairs, rank = np.full(len(rows), least, np.float32), [], min(BURST + 1, len(rows))
    for part in blocks(len(rows), len(rows)):
        cosines = rows[part] @ rows.T
        some = np.flatnonzero(np.count_nonzero(cosines > 1 - most, axis=1) > 1)
        beyond = 1 - np.partition(cosines[some], -rank, axis=1)[:, -rank]
        limits[part][some] = (COPY_SHARE * beyond).clip(least, most)
        first, second = np.nonzero(cosines[some] > 1 - limits[part][some, None])
        pairs.append([some[first] + part.start, second])
    ends = np.concatenate(pairs, axis=1, dtype=np.int32)
    return csr_array((np.ones(ends.shape[1], bool), ends), (len(rows), len(rows))), limits


def _leaders(near: csr_array, stands: np.ndarray) -> np.ndarray:
    """Each free row in turn takes the free ones near it. One that `stands` for others stays."""
    leaders, free = np.arange(len(stands)), ~stands
    for row in np.flatnonzero(np.diff(near.indptr) > 1):
        if leaders[row] == row:
            others = near.indices[near.indptr[row] : near.indptr[row + 1]]
            leaders[others[free[others]]], free[others] = row, False
    return leaders


def _drifting(features: np.ndarray, chains: np.ndarray, spacing: float) -> np.ndarray:
    """Of each chain. A tight class is a chain too, but is not wider than the usual spacing."""
    long = np.bincount(chains) > BURST
    numbers = np.where(long, long.cumsum() - 1, -1)[chains]
    spreads = 1 - np.square(class_means(features, numbers, int(long.sum()))).sum(axis=1)
    long[long] = spreads > spacing
    return long


def shown_originals(features: np.ndarray, copies: Copies, labels: np.ndarray) -> np.ndarray:
    """The original to name: a labelled copy, or else the first, if all the others are near that.

    A copy whose label differs from that one's is no copy.
    """
    rows, original = np.arange(len(labels)), copies.original
    firsts = rows.copy()
    chosen = first_of_each(original, np.argsort(labels < 0, kind="stable"), 1)
    firsts[original[chosen]] = chosen
    shown = firsts[original]
    others = np.flatnonzero(shown != original)
    for part in blocks(len(others), features.shape[1]):
        cosines = np.einsum("nd,nd->n", features[others[part]], features[shown[others[part]]])
        own = original[others[part]]
        far = own[cosines <= 1 - copies.distance[own]]
        firsts[far] = far
    shown = firsts[original]
    return np.where((labels >= 0) & (labels != labels[shown]), rows, shown)
