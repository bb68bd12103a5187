"""What must not shape the clusters: copies of one image, junk, and wrong labels."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from startover.clustering.arrays import blocks, cluster_sums, nearest, sizes_of
from startover.clustering.whitening import fit_whitening

COMPANY = 4  # an image's company is its cosine to the last of so many nearest ones
# Distances are one less the cosine. Copies lie within a share of the usual distance to the fifth
# nearest image or, where images are sparse, of their own to the twentieth.
COPY_SHARE, SPARSE_COPY_SHARE, COPY_NEIGHBOURS = 0.15, 0.35, 20
MOST_COPY_DISTANCE, ROUNDING = 0.08, 1e-5
CELL_ROWS, CELL_TRIES = 4000, 2
JUNK_SHARE, JUNK_SPREADS, LEAST_JUNK_GAP = 0.58, 8, 0.08
LEAST_ROWS = 20  # of fewer, none can be called unusual
LEAST_LABELS = 3  # of two that disagree, either may be the wrong one
WRONG_MARGIN, WRONG_DEVIATIONS = 0.03, 1.5


def originals(features: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """The row that stands for each row and its near copies: a labelled one, or else the first.

    Copies with different labels stay apart. Of many rows, only those that share the nearest of a
    few random ones are compared.
    """
    count, rng, links = len(features), np.random.default_rng(seed), []
    for _ in range(CELL_TRIES if count > 2 * CELL_ROWS else 1):
        cells = _cells(features, np.arange(count), rng)
        found = [nearest(features[cell], min(COPY_NEIGHBOURS, len(cell) - 1)) for cell in cells]
        fifths = np.concatenate([cosines[:, COMPANY : COMPANY + 1].ravel() for _, cosines in found])
        usual = 1 - np.median(fifths) if len(fifths) >= LEAST_ROWS else 0
        for cell, (near, cosines) in zip(cells, found, strict=True):
            own = np.minimum(COPY_SHARE * (1 - cosines[:, -1:]), SPARSE_COPY_SHARE * usual)
            limits = np.maximum(own, COPY_SHARE * usual).clip(ROUNDING, MOST_COPY_DISTANCE)
            rows, ranks = np.nonzero(1 - cosines < limits)
            links.append([cell[rows], cell[near[rows, ranks]]])
    ends = np.concatenate(links, axis=1)
    stacks = connected_components(csr_array((np.ones(ends.shape[1]), ends), (count, count)))[1]
    taken = np.full(count, -1)
    np.maximum.at(taken, stacks, labels)
    keys = stacks * np.int64(labels.max() + 2) + np.where(labels >= 0, labels, taken[stacks]) + 1
    order = np.argsort(labels < 0, kind="stable")
    _, firsts, places = np.unique(keys[order], return_index=True, return_inverse=True)
    return order[firsts][places][np.argsort(order)]


def _cells(features: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    if len(rows) <= 2 * CELL_ROWS:
        return [rows]
    pivots = features[rng.choice(rows, 2 * len(rows) // CELL_ROWS, replace=False)]
    parts = blocks(len(rows), features.shape[1])
    closest = np.concatenate([(features[rows[part]] @ pivots.T).argmax(axis=1) for part in parts])
    cells = [rows[closest == pivot] for pivot in np.unique(closest)]
    if len(cells) == 1:  # all are alike
        cells = np.array_split(rows, 2)
    return [part for cell in cells for part in _cells(features, cell, rng)]


def junk(features: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Which rows fit nowhere, the cosine that decides that, and the usual company.

    The limit is a share of the usual company or, for backbones to which even unrelated images look
    alike, far below all others. A row fits if its company reaches it, or if it is that near to
    such a row.
    """
    near, cosines = nearest(features, COMPANY)
    company = cosines[:, -1]
    low, usual = np.quantile(company, [0.25, 0.5]).tolist()
    far = max(JUNK_SPREADS * (usual - low), 1 - usual)
    limit = usual - max(min((1 - JUNK_SHARE) * usual, far), LEAST_JUNK_GAP)
    fitting = company >= limit
    return ~(fitting | (fitting[near] & (cosines >= limit)).any(axis=1)), limit, usual


def misfits(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Which labelled rows lie clearly nearer to another class's mean than to that of their own.

    A row takes no part in its own class's mean. Where classes overlap, right labels do so too, so
    the row must also stand out among all. No class loses half of its labels.
    """
    count, known = labels.max() + 1, np.flatnonzero(labels >= 0)
    wrong, sizes = np.zeros(len(labels), bool), sizes_of(labels, count)
    if count < 2 or sizes.max() < LEAST_LABELS:
        return wrong
    points, own = fit_whitening(features, np.full_like(labels, -1))(features[known]), labels[known]
    cosines = left_out_cosines(points, np.eye(count, dtype=np.float32)[own])
    fitting = cosines[np.arange(len(own)), own]
    cosines[np.arange(len(own)), own] = -1
    margins = fitting - cosines.max(axis=1)
    usual = np.median(margins)
    deviation = 1.48 * np.median(np.abs(margins - usual))
    limit = min(-WRONG_MARGIN, usual - WRONG_DEVIATIONS * deviation)
    wrong[known] = (margins < limit) & (sizes[own] >= LEAST_LABELS)
    most = 2 * cluster_sums(wrong.astype(np.float32), labels, count) >= sizes
    return wrong & ~most[labels]


def left_out_cosines(points: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(N, K) cosines to the means that (N, K) `shares` give, each without the row itself."""
    sums = shares.T @ points
    products = points @ sums.T
    lengths = np.einsum("kd,kd->k", sums, sums) + shares * (shares - 2 * products)
    return (products - shares) / np.sqrt(lengths.clip(1e-4))
