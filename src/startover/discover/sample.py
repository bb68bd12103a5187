"""The rows that stand for a large dataset, however rare their class is."""

import numpy as np

from startover.clustering.arrays import blocks, nearest
from startover.discover.screening import DENSITY_RANK
from startover.selection.choice import first_of_each

MOST_ROWS, ROWS_PER_CLASS = 10_000, 30  # a sample has about the larger of these sizes
RARE_SHARE = 0.7  # of a row's distance to the sample, within which its own kind lies
CANDIDATES = 3  # times the sample's size: the rows that lie farthest from it


def sample_rows(
    features: np.ndarray, rows: np.ndarray, labels: np.ndarray, count: int
) -> np.ndarray:
    """Of `rows`, which are in random order, those that make up the graph. They keep that order.

    They are the first ones, and those that the first ones do not stand for: rows of a rare kind,
    and labelled rows near which none has their label.
    """
    given = labels[rows]
    most = max(MOST_ROWS, ROWS_PER_CLASS * max(count, given.max() + 1))
    taken = _first(given, most)
    if taken.all():
        return rows
    sample, left, distances, vouched = features[rows[taken]], np.flatnonzero(~taken), [], []
    for part in blocks(len(left), features.shape[1]):
        near, cosines = nearest(features[rows[left[part]]], DENSITY_RANK, sample)
        distances.append(1 - cosines[:, -1])
        vouched.append((given[taken][near] == given[left[part], None]).any(axis=1))
    away = np.concatenate(distances)
    far = np.sort(np.argsort(-away, kind="stable")[: CANDIDATES * most])
    taken[left[far[_rare(features[rows[left[far]]], away[far], most // 2)]]] = True
    telling = left[(given[left] >= 0) & ~np.concatenate(vouched)]
    taken[_least_expected(features, rows, given, taken, telling, most // 10)] = True
    return rows[taken]


def _first(labels: np.ndarray, most: int) -> np.ndarray:
    """Whether each row is among about `most` first ones, with some of every class.

    The unlabelled rows get at least half the room, so that a small pile beside large sorted
    classes stays whole.
    """
    sizes, taken = np.bincount(labels + 1), np.zeros(len(labels), bool)  # the unlabelled first
    unlabelled = min(sizes[0], max(most // 2, most * sizes[0] // len(labels)))
    quotas = np.maximum(sizes * (most - unlabelled) / max(1, sizes[1:].sum()), ROWS_PER_CLASS // 3)
    quotas[0] = unlabelled
    taken[first_of_each(labels + 1, np.arange(len(labels)), quotas)] = True
    return taken


def _rare(features: np.ndarray, away: np.ndarray, most: int) -> np.ndarray:
    """The rows that have others much nearer than the sample, from which they are so far `away`.

    Of each such group, about as many are taken as a class needs.
    """
    count, limits = len(features), 1 - RARE_SHARE * away
    sizes, earlier = np.empty(count, int), np.empty(count, int)
    for part in blocks(count, count):
        near = features[part] @ features.T > limits[part, None]
        sizes[part] = np.count_nonzero(near, axis=1)
        earlier[part] = np.count_nonzero(np.tril(near, part.start - 1), axis=1)
    rare = np.flatnonzero((sizes > 1) & (earlier < ROWS_PER_CLASS))
    return rare[np.lexsort((-away[rare], sizes[rare] <= DENSITY_RANK))[:most]]


def _least_expected(
    features: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    taken: np.ndarray,
    places: np.ndarray,
    most: int,
) -> np.ndarray:
    """Of these labelled `places` in `rows`, those farthest from their class in the sample."""
    cosines = np.empty(len(places), np.float32)
    for label in np.unique(labels[places]):
        own, among = (
            np.flatnonzero(labels[places] == label),
            features[rows[taken & (labels == label)]],
        )
        for part in blocks(len(own), features.shape[1]):
            cosines[own[part]] = nearest(features[rows[places[own[part]]]], 1, among)[1][:, 0]
    return places[np.argsort(cosines, kind="stable")[:most]]
