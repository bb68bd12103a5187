"""Seeded collections: of given class sizes, labels and new classes, and perhaps with dirt."""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks.yardstick.sets import FRAMES, Set
from startover.clustering.arrays import consecutive

JUNK, BURST = -1, -2  # in place of a class; the second burst is -3
JUNK_SHARE, WRONG_SHARE = 0.02, 0.05


class Kind(NamedTuple):
    sizes: str  # equal, tail or giant
    labels: float  # of a known class: a number of images or, below 1, a share
    new: str  # none, few (small ones) or most


KINDS = [
    Kind(sizes, *rest)
    for sizes in ("equal", "tail", "giant")
    for rest in [(0, "most"), *product((2, 5, 0.5), ("none", "few", "most"))]
]


@dataclass(frozen=True)
class Draw:
    name: str
    kind: Kind
    features: np.ndarray
    labels: np.ndarray  # as the user gives them
    truth: np.ndarray  # the known classes have their labels' numbers

    @property
    def count(self) -> int:
        return int(self.truth.max()) + 1

    @property
    def scored(self) -> np.ndarray:
        return (self.labels < 0) & (self.truth >= 0)


def draw(
    name: str,
    source: Set,
    kind: Kind,
    rng: np.random.Generator,
    counts: tuple[int, int] = (6, 45),
    scale: float = 1,
) -> Draw:
    """With a number of classes between `counts`, and sizes of `scale` times the usual ones."""
    available = np.bincount(source.classes)
    count = int(np.exp(rng.uniform(*np.log(counts))))
    classes = rng.permutation(np.flatnonzero(available >= 16))[:count]
    classes = classes[np.argsort(-available[classes], kind="stable")]
    sizes = _sizes(kind.sizes, len(classes), available[classes[0]], rng)
    sizes = np.minimum((scale * sizes).astype(int).clip(5), available[classes])
    order, new = rng.permutation(len(classes)), np.full(len(classes), kind.labels == 0)
    if kind.new == "few":
        new[order[sizes[order] <= np.median(sizes)][: max(2, len(classes) // 7)]] = True
        sizes[new] = np.minimum(sizes[new], 12)
    elif kind.new == "most":
        new[order[: round(0.6 * len(classes))]] = True
    rows, labels, truth = [], [], []
    for number, place in enumerate(np.argsort(new, kind="stable")):
        size = sizes[place]
        shown = max(2, int(kind.labels * size)) if kind.labels < 1 else min(kind.labels, size // 2)
        rows += list(rng.permutation(np.flatnonzero(source.classes == classes[place]))[:size])
        labels += [number if row < shown and not new[place] else -1 for row in range(size)]
        truth += [number] * size
    order = rng.permutation(len(rows))
    return Draw(name, kind, source.features[rows][order], *np.array([labels, truth])[:, order])


def _sizes(kind: str, count: int, most: int, rng: np.random.Generator) -> np.ndarray:
    if kind == "equal":
        return np.full(count, rng.integers(20, 50))
    if kind == "tail":
        return np.geomspace(min(most, 150), max(6, min(most, 150) / 12), count).round()
    return np.array([min(most, 300)] + [max(7, min(most, 300) // 10)] * (count - 1))


def whole(name: str, source: Set, rng: np.random.Generator) -> Draw:
    """Like a benchmark: much of a set in its own sizes, with a share of some classes labelled."""
    count = source.classes.max() + 1
    classes = rng.permutation(count)[: max(8, int(count * rng.uniform(0.4, 1)))]
    rows = rng.permutation(np.flatnonzero(np.isin(source.classes, classes)))[
        : rng.integers(1200, 3500)
    ]
    truth = consecutive(rng.permutation(count)[source.classes[rows]])
    share, labels = rng.choice([0.9, 0.5, 0.5, 0.25, 0.1]), np.full(len(rows), -1)
    for number in range(int((truth.max() + 1) * rng.uniform(0.3, 0.8))):
        members = np.flatnonzero(truth == number)
        labels[members[: max(2, int(share * len(members)))]] = number
    return Draw(name, Kind("own", share, "most"), source.features[rows], labels, truth)


def answered(before: Draw, rng: np.random.Generator) -> Draw:
    """With the labels of a few more random images, whatever their class."""
    known, asked = before.labels >= 0, int(rng.uniform(1, 4) * before.count)
    known[rng.permutation(len(known))[: min(asked, len(known) // 3)]] = True
    new = ~np.isin(before.truth, before.truth[known])
    truth = consecutive(before.truth + before.count * new)
    return replace(before, labels=np.where(known, truth, -1), truth=truth)


def soiled(clean: Draw, source: Set, others: list[Set], rng: np.random.Generator) -> Draw:
    """With junk from the `others`, two bursts, and wrong labels in classes of five or more."""
    count, labels = max(3, int(JUNK_SHARE * len(clean.truth))), clean.labels.copy()
    junk = [rng.choice(others[each].features) for each in rng.integers(len(others), size=count)]
    bursts = rng.permutation(source.frames)[:2]
    old = labels.max() + 1
    if old > 1 and clean.kind.labels != 2:
        known = rng.permutation(np.flatnonzero(labels >= 0))
        wrong = known[: round(WRONG_SHARE * len(known))]
        labels[wrong] = (labels[wrong] + rng.integers(1, old, len(wrong))) % old
    added = np.repeat([JUNK, BURST, BURST - 1], [count, FRAMES, FRAMES])
    return replace(
        clean,
        features=np.vstack([clean.features, junk, *bursts]),
        labels=np.append(labels, np.full(len(added), -1)),
        truth=np.append(clean.truth, added),
    )
