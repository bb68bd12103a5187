"""How dense the images lie around each one. Junk has none near it, and shapes no cluster."""

from typing import NamedTuple

import numpy as np

from startover.clustering.arrays import cluster_sums, nearest, unit
from startover.discover.graph import Graph

DENSITY_RANK = 4  # an image's density is its cosine to the last of so many nearest ones
ROUNDING = 1e-5
JUNK_SHARE, JUNK_SPREADS, LEAST_JUNK_GAP = 0.58, 8, 0.08
STILL_FRAMES, PLAIN_SHARE = 6, 0.7
LEAST_ROWS = 20  # of fewer, none can be called unusual


class Density(NamedTuple):
    each: np.ndarray  # (N,)
    junk: np.ndarray  # (N,) whether the row fits nowhere
    limits: np.ndarray  # (2,) the cosine that decides that, and the usual density


def measure_density(features: np.ndarray) -> Density:
    """The limit is a share of the usual density or, for backbones to which even unrelated images
    look alike, far below all others. A row fits if its density reaches it, or if it is that near
    to such a row.
    """
    if len(features) < LEAST_ROWS:
        nothing = np.zeros(len(features), np.float32)
        return Density(nothing, nothing > 0, np.array([-1, 0], np.float32))
    near, cosines = nearest(features, DENSITY_RANK)
    density = cosines[:, -1]
    low, usual = np.quantile(density, [0.25, 0.5]).tolist()
    far = max(JUNK_SPREADS * (usual - low), 1 - usual)
    limit = usual - max(min((1 - JUNK_SHARE) * usual, far), LEAST_JUNK_GAP)
    fitting = density >= limit
    junk = ~(fitting | (fitting[near] & (cosines >= limit)).any(axis=1))
    return Density(density, junk, np.array([limit, usual], np.float32))


def still_scenes(
    graph: Graph, clusters: np.ndarray, labels: np.ndarray, frames: np.ndarray
) -> np.ndarray:
    """The unlabelled rows that stand for many `frames`, and do not plainly show their class.

    A fixed camera's empty frames are much nearer to that camera's other frames than to any
    class's mean, which is that of its labelled rows if it has any.
    """
    telling = np.where((labels >= 0) | (clusters > labels.max()), clusters, -1)
    sums = cluster_sums(graph.points, telling, clusters.max() + 1)
    others = unit(sums[clusters] - graph.points * (telling >= 0)[:, None])
    plain = np.einsum("nd,nd->n", graph.points, others) > PLAIN_SHARE * graph.closeness
    return (frames >= STILL_FRAMES) & (labels < 0) & ~plain
