"""GCD's semi-supervised k-means: labelled rows never leave their cluster."""

import numpy as np

from startover.clustering.arrays import cluster_sums
from startover.clustering.kmeans import Clustering, restarts_for
from startover.runtime.progress import Progress

RESTARTS = 100
ITERATIONS = 200
TOLERANCE = 1e-4  # of the squared sum of the centres' shifts
CELLS_PER_BLOCK = 2**22


def semi_supervised_kmeans(
    features: np.ndarray, labels: np.ndarray, count: int, seed: int
) -> Clustering:
    """The restart of least inertia. `labels` holds a cluster below `count`, or -1 if free."""
    restarts = restarts_for(len(features), RESTARTS)
    problem = Problem(features, labels, count)
    progress, best = Progress(restarts, "restarts"), None
    for seeds in problem.draw_seeds(restarts, np.random.default_rng(seed)):
        found = problem.descend(seeds)
        best = found if best is None or found.inertia < best.inertia else best
        progress.advance()
    assert best is not None
    return best


def _nearest(rows: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest centre, and its squared distance less the row's squared length."""
    lengths, doubled = np.einsum("kd,kd->k", centres, centres), -2 * centres.T
    nearest, costs = np.empty(len(rows), np.int64), np.empty(len(rows), rows.dtype)
    step = max(1, CELLS_PER_BLOCK // len(centres))
    for start in range(0, len(rows), step):
        block = rows[start : start + step] @ doubled
        block += lengths
        found = nearest[start : start + step] = block.argmin(axis=1)
        costs[start : start + step] = block[np.arange(len(block)), found]
    return nearest, costs


class Problem:
    def __init__(self, features: np.ndarray, labels: np.ndarray, count: int) -> None:
        fixed = labels >= 0
        self.labels, self.count, self.free = labels, count, features[~fixed]
        self.lengths = np.einsum("nd,nd->n", self.free, self.free)
        self.total = float(np.einsum("nd,nd->n", features, features).sum(dtype=np.float64))
        self.sizes = np.bincount(labels[fixed], minlength=count)
        self.sums = cluster_sums(features[fixed], labels[fixed], count).astype(np.float64)
        self.means = (self.sums / self.sizes.clip(1)[:, None]).astype(features.dtype)
        # The clusters that start at a free row.
        self.open = np.flatnonzero(self.sizes == 0)[: len(self.free)]

    def draw_seeds(self, restarts: int, rng: np.random.Generator) -> np.ndarray:
        """(restarts, open clusters) free rows by k-means++, for all restarts side by side."""
        first = np.ones(len(self.free))
        if self.sizes.any():
            first = _nearest(self.free, self.means[self.sizes > 0])[1] + self.lengths
        distances = np.tile(first, (restarts, 1))
        seeds = np.empty((restarts, len(self.open)), np.int64)
        for number, drawn in enumerate(seeds.T):
            shares = distances.clip(0).cumsum(axis=1, dtype=np.float64)
            drawn[:] = (shares > rng.random((restarts, 1)) * shares[:, -1:]).argmax(axis=1)
            fresh = self.lengths[drawn, None] - 2 * self.free[drawn] @ self.free.T + self.lengths
            distances = np.minimum(distances, fresh) if number or self.sizes.any() else fresh
        return seeds

    def descend(self, seeds: np.ndarray) -> Clustering:
        """Lloyd's iterations. Only distances to centres that have moved are computed again."""
        free, count, centres = self.free, self.count, self.means.copy()
        centres[self.open] = free[seeds]
        clusters, costs = _nearest(free, centres)
        sums = self.sums + cluster_sums(free, clusters, count)
        for _ in range(ITERATIONS):
            sizes = self.sizes + np.bincount(clusters, minlength=count)
            means = (sums / sizes.clip(1)[:, None]).astype(free.dtype)
            # An empty cluster starts again at the free row that is served worst.
            if len(empty := np.flatnonzero(sizes == 0)[: len(free)]):
                means[empty] = free[np.argsort(-(costs + self.lengths))[: len(empty)]]
            shifts, centres = np.linalg.norm(means - centres, axis=1), means
            if shifts.sum() ** 2 < TOLERANCE:
                break
            before = clusters.copy()
            self._reassign(clusters, costs, centres, shifts > 0)
            changed = np.flatnonzero(clusters != before)
            sums += cluster_sums(free[changed], clusters[changed], count)
            sums -= cluster_sums(free[changed], before[changed], count)
        sizes = self.sizes + np.bincount(clusters, minlength=count)
        everyone = self.labels.copy()
        everyone[self.labels < 0] = clusters
        explained = (np.square(sums).sum(axis=1) / sizes.clip(1)).sum()
        return Clustering(everyone, centres, self.total - float(explained))

    def _reassign(
        self, clusters: np.ndarray, costs: np.ndarray, centres: np.ndarray, moved: np.ndarray
    ) -> None:
        """The centres that stayed can only win a row whose best moved one is worse than before."""
        nearest, cost = _nearest(self.free, centres[moved])
        doubtful = np.flatnonzero(moved[clusters] & (cost > costs))
        won = moved[clusters] | (cost < costs)
        clusters[won], costs[won] = np.flatnonzero(moved)[nearest[won]], cost[won]
        if not moved.all():
            nearest, cost = _nearest(self.free[doubtful], centres[~moved])
            won = cost < costs[doubtful]
            clusters[doubtful[won]] = np.flatnonzero(~moved)[nearest[won]]
            costs[doubtful[won]] = cost[won]
