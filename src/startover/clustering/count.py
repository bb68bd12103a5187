"""Estimating the number of classes from the labelled images.

If new classes are about as large as old ones, the size of an old class tells the count. Two
clues from Ward's tree can overrule that: the right count neither merges nor splits the labelled
classes, and one cluster fewer would join two that lie far apart. Both are sharp where the
features separate the classes well, and faint elsewhere.
"""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import squareform

from startover.clustering.sample import sample_rows

MOST_ROWS = 12_000  # of larger data a sample is enough, and the tree needs their square
LABELLED_NEIGHBOURS = 2
CANDIDATES = 200
SPREAD = 0.3  # of the count that the sizes suggest, as a deviation of its logarithm
LEAST_ERROR = 0.005  # below this, one clustering is as good as another
GAP_WEIGHT, WIDEST_GAP = 4, 4
LEAST_HEIGHT = 0.1  # of a merge; lower ones join duplicates


class Estimate(NamedTuple):
    classes: int
    by_size: float
    candidates: np.ndarray
    agreement: np.ndarray  # of each candidate's clustering with the labels, from 0 to 1


def estimate_count(features: np.ndarray, labels: np.ndarray) -> Estimate:
    """From (N, D) unit features and their old classes, with -1 for an unlabelled row."""
    old = int(labels.max()) + 1
    rows = sample_rows(labels, MOST_ROWS, seed=0)
    similarities, labels = features[rows] @ features[rows].T, labels[rows]
    by_size = _count_by_size(similarities, labels, old)
    most = min(len(labels), max(4 * by_size, 3 * old))
    candidates = np.unique(np.geomspace(max(old, 2), max(old, 2, most), CANDIDATES).round()).astype(
        int
    )
    tree = ward(np.sqrt((2 - 2 * squareform(similarities, checks=False)).clip(0)))
    known = labels >= 0
    agreement = np.array(
        [_agreement(fcluster(tree, k, "maxclust")[known], labels[known]) for k in candidates]
    )
    heights = np.append(tree[::-1, 2], 0).clip(LEAST_HEIGHT)  # [k - 1]: from k + 1 clusters to k
    gaps = (heights[candidates - 2] / heights[candidates - 1]).clip(max=WIDEST_GAP)
    costs = (np.log(candidates / by_size) / SPREAD) ** 2 / 2
    costs += np.log(1 - agreement + LEAST_ERROR) - GAP_WEIGHT * np.log(gaps)
    return Estimate(int(candidates[costs.argmin()]), by_size, candidates, agreement)


def _count_by_size(similarities: np.ndarray, labels: np.ndarray, old: int) -> float:
    """The number of rows over the size of an old class, labelled and unlabelled rows together.

    Let f be the labelled share of an old class, and p the chance that a near neighbour has a
    row's class. A labelled row's neighbour then has the same label with the chance f p, and
    another with f (1 - p) (old - 1) / (K - 1). Also, f = K * `share`. That determines K.
    """
    known = np.flatnonzero(labels >= 0)
    share = max(1, len(known)) / old / len(labels)
    if len(known) < 2 * old:  # too few have a classmate: take it that half of the classes are old
        return min(2.0 * old, 1 / share)
    wanted = min(LABELLED_NEIGHBOURS, len(known) / old / 3)
    labelled, alike = np.zeros((2, len(labels) - 1))
    for row in known:
        order = np.argsort(-similarities[row], kind="stable")
        near = labels[order[order != row]]
        labelled += near >= 0
        alike += near == labels[row]
    # As many neighbours as hold a few labelled ones, and so are mostly of the row's class.
    reach = int((labelled.cumsum() >= wanted * len(known)).argmax()) + 1
    same, any_label = (hits[:reach].mean() / len(known) for hits in (alike, labelled))
    each_other = (any_label - same) / max(1, old - 1)
    count = (same - each_other) / (share - each_other) if share > each_other else np.inf
    return float(np.clip(count, max(old, any_label / share), 1 / share))


def _agreement(clusters: np.ndarray, labels: np.ndarray) -> float:
    """The F1 score of the pairs that share a cluster, against those that share a label."""

    def pairs(groups: np.ndarray) -> int:
        sizes = np.bincount(groups)
        return int(sizes @ (sizes - 1))

    both = np.unique(clusters * (labels.max(initial=0) + 1) + labels, return_inverse=True)[1]
    return 2 * pairs(both) / max(1, pairs(clusters) + pairs(labels))
