"""Seeded collections: of given class sizes, labels and new classes, and perhaps with dirt."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.yardstick.sets import FINE, FRAMES, Set, load
from startover.clustering.arrays import consecutive
from startover.clustering.matching import matched

JUNK, BURST = -1, -2  # in place of a class; the second burst is -3
JUNK_SHARE, WRONG_SHARE = 0.02, 0.05
OWN_IMAGES, LEAST_SIZE = (1000, 2500), 10


class Kind(NamedTuple):
    sizes: str  # equal, tail or giant; or the set's own
    labels: float  # of a known class: a number of images or, below 1, a share
    new: str  # none, few (small ones), half or most


KINDS = [
    Kind(sizes, *rest)
    for sizes in ("equal", "tail", "giant")
    for rest in [(0, "most"), *product((2, 5, 0.5), ("none", "few", "most"))]
]
OWN_KINDS = [
    Kind("own", *rest)
    for rest in [(5, "none"), (5, "half"), (20, "none"), (20, "half"), (0.5, "half")]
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

    def accuracy(self, clusters: np.ndarray) -> float:
        return 100 * matched(clusters[self.scored], self.truth[self.scored]).mean()

    def right(self, clusters: np.ndarray) -> np.ndarray:
        """Of the scored rows. A known class's cluster counts for that class alone."""
        found, truth = clusters[self.scored], self.truth[self.scored]
        right, new = found == truth, np.minimum(found, truth) > self.labels.max()
        if new.any():
            right[new] = matched(found[new], truth[new])
        return right

    def pinned_accuracy(self, clusters: np.ndarray) -> float:
        return 100 * self.right(clusters).mean()


def draw(
    name: str,
    source: Set,
    kind: Kind,
    rng: np.random.Generator,
    counts: tuple[int, int] = (6, 45),
    scale: float = 1,
    known: float = 0.4,
) -> Draw:
    """With a number of classes between `counts`, and sizes of `scale` times the usual ones.

    Where most classes are new, the share `known` is not.
    """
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
        new[order[: min(round((1 - known) * len(classes)), len(classes) - 1)]] = True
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


def whole(
    name: str, source: Set, kind: Kind, rng: np.random.Generator, images: int, known: float = 0.5
) -> Draw:
    """So many `images` of a set in its own sizes, which are hundreds if it has few classes."""
    rows = rng.permutation(len(source.classes))[:images]
    rows = rows[np.bincount(source.classes[rows])[source.classes[rows]] >= LEAST_SIZE]
    truth = consecutive(rng.permutation(source.classes.max() + 1)[source.classes[rows]])
    labels = np.full(len(rows), -1)
    old = max(1, round((truth.max() + 1) * (1 if kind.new == "none" else known)))
    for number in range(old if kind.labels else 0):
        members = np.flatnonzero(truth == number)
        shown = kind.labels * len(members) if kind.labels < 1 else kind.labels
        labels[members[: max(2, int(min(shown, len(members) / 2)))]] = number
    return Draw(name, kind, source.features[rows], labels, truth)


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


def collections(names: tuple[str, ...], work: Path, seed: int) -> Iterator[Draw]:
    """Every kind from every set. Every other small one is soiled, with junk from other subjects.

    A set's families are drawn from as well, as the set NAME/wide.
    """
    for place, name in enumerate(names):
        source = load(name, work)
        others = [load(other, work) for other in FINE if not other.startswith(name)]
        for number, kind in enumerate(KINDS):
            rng = np.random.default_rng([seed, number, *name.encode()])
            clean = draw(name, source, kind, rng)
            yield soiled(clean, source, others, rng) if (number + place) % 2 else clean
        wide = source.families.any()
        versions = {name: source} | ({f"{name}/wide": source.widened()} if wide else {})
        for (title, version), kind, images in product(versions.items(), OWN_KINDS, OWN_IMAGES):
            rng = np.random.default_rng([seed, images, OWN_KINDS.index(kind), *title.encode()])
            yield whole(title, version, kind, rng, images)


def from_each[T](measure: Callable[[Draw], T], drawn: list[Draw]) -> list[T]:
    """A process on each core. They are forked, and so have the weights that were fitted so far."""
    with get_context("fork").Pool(initializer=threadpool_limits, initargs=[1]) as pool:
        return pool.map(measure, drawn, chunksize=2)
