"""Adding a backbone's earlier layers to its features, as far as held-back labels call for it.

Those layers see texture, which tells land or tissue apart, and misleads on animals.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from startover.clustering.arrays import consecutive, unit
from startover.discover.teaching import left_out_errors, plain_gain
from startover.discover.whitening import fit_whitening
from startover.io.tensors import read_tensors, write_tensors

PREFIX = "mixture."
SHARES = 0.3, 0.6  # of a feature's variance, which are tried beside none
WIDTH = 128  # numbers that stand for the layers
MOST_ROWS, LEAST_LABELS, LABELS_OF_A_CLASS = 3000, 10, 10


@dataclass(frozen=True)
class Mixture:
    """Without a share, it leaves the features as they are."""

    share: np.ndarray  # (1,)
    mean: np.ndarray  # (L,) of the layers' summaries
    matrix: np.ndarray  # (L, R) standardises and reduces them
    length: np.ndarray  # (1,) that they get beside a feature of length 1

    def __call__(self, features: np.ndarray, layers: np.ndarray) -> np.ndarray:
        """(N, D + R) unit rows, from (N, D) unit features and their (N, L) summaries."""
        if not self.share[0]:
            return features
        return unit(np.hstack([features, self.length * unit((layers - self.mean) @ self.matrix)]))


NONE = Mixture(*(np.zeros(shape, np.float32) for shape in (1, 1, (1, 1), 1)))


def telling_rows(labels: np.ndarray) -> np.ndarray:
    """Of rows in random order, those to choose by. Of very many classes, only some take part."""
    known = np.flatnonzero(labels >= 0)
    classes = list(dict.fromkeys(labels[known].tolist()))[: MOST_ROWS // 2 // LABELS_OF_A_CLASS]
    taken = known[np.isin(labels[known], classes)][: MOST_ROWS // 2]
    others = np.setdiff1d(np.arange(len(labels)), taken)[: MOST_ROWS - len(taken)]
    return np.union1d(taken, others)


def choose_mixture(features: np.ndarray, layers: np.ndarray, labels: np.ndarray) -> Mixture:
    """The one under which each label is best told from the others, if that gain is plain."""
    from sklearn.utils.extmath import randomized_svd  # here, so that predicting starts sooner

    known = labels >= 0
    if not layers.size or known.sum() < LEAST_LABELS or len(set(labels[known])) < 2:
        return NONE
    mean, spread = layers.mean(axis=0), layers.std(axis=0) + np.float32(1e-4)
    axes = randomized_svd((layers - mean) / spread, WIDTH, n_iter=2, random_state=0)[2]
    matrix, variance = (axes / spread).T, features.var(axis=0).sum()
    tried = [
        Mixture(np.float32([s]), mean, matrix, np.sqrt(np.float32([variance * s / (1 - s)])))
        for s in SHARES
    ]

    def errors(mixture: Mixture) -> np.ndarray:
        mixed = mixture(features, layers)
        return left_out_errors(fit_whitening(mixed)(mixed[known]), consecutive(labels[known]))

    before = errors(NONE)
    gains = [0, *(plain_gain(before, errors(each)) for each in tried)]
    return [NONE, *tried][int(np.argmax(gains))]


def write_mixture(path: Path, mixture: Mixture) -> None:
    write_tensors(path, {PREFIX + name: array for name, array in vars(mixture).items()}, {})


def read_mixture(path: Path | None) -> Mixture:
    """Of its own file or a portable model's, which may have none."""
    tensors = read_tensors(path, PREFIX) if path else {}
    return Mixture(**tensors) if tensors else NONE
