"""Fitting `discover`'s four regressions on the development sets, in the order of their use."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import LogisticRegression

from benchmarks.yardstick.draws import KINDS, Draw, Kind, answered, draw, from_each, whole
from benchmarks.yardstick.sets import DEVELOPMENT, WEAKER, load, planted
from startover.clustering.matching import contingency
from startover.discover import counting, weights
from startover.discover.checking import check
from startover.discover.grouping import confidence_clues
from startover.discover.merging import Hierarchy, hierarchy_of, levels, seeded
from startover.discover.novelty import Novelty, measure_novelty
from startover.discover.partition import partition
from startover.discover.preparing import prepare

SEED = 1000  # the yardstick's own draws have lower seeds
LEAST_ODDS = -4  # merges far beyond the right count teach nothing
PAIRS, IMAGES = 200, 200  # that each draw gives
EASY_WEIGHT = 5  # of the few collections that are sorted almost without fault
MOST_RATIO = 5  # of a count to the true one, for it to teach where to stop


def lessons(work: Path) -> Iterator[Draw]:
    """Collections of the yardstick's kinds, and smaller, larger and planted ones.

    The share of known classes varies freely, so that no weight can learn the yardstick's own.
    """
    rng = np.random.default_rng(SEED)

    def kinds(count: int) -> list[Kind]:
        return [KINDS[number % len(KINDS)] for number in rng.permutation(2 * len(KINDS))[:count]]

    def known() -> float:
        return rng.uniform(0.15, 0.85)

    for name in (*DEVELOPMENT, *WEAKER, "digits"):
        source, own = load(name, work), name in DEVELOPMENT
        yield from (draw(name, source, k, rng, known=known()) for k in kinds(30 if own else 10))
        yield from (answered(draw(name, source, kind, rng), rng) for kind in kinds(4 * own))
        for kind in kinds(8 * own):
            yield draw(name, source, kind, rng, (3, 7), rng.uniform(0.3, 1.5), known())
        for share in (0.5, 0.9) * 2 * own:  # a few small new classes beside sorted ones
            kind = Kind(rng.choice(["equal", "tail", "giant"]), share, "few")
            yield draw(name, source, kind, rng, (4, 16), rng.uniform(0.5, 2))
        for _ in range(24 if own else 8):
            version = source.widened() if source.families.any() and rng.random() < 0.3 else source
            labels = rng.choice([0, 3, 5, 5, 5, 10, 20, 0.1, 0.3, 0.5])
            kind = Kind("own", labels, rng.choice(["none", "half"], p=[0.35, 0.65]))
            images = int(np.exp(rng.uniform(np.log(800), np.log(len(source.classes)))))
            yield whole(name, version, kind, rng, images, known())
    for seed, kind in enumerate(kinds(60)):
        yield draw("planted", planted(seed), kind, rng, (3, 30), known=known())


def merges(collection: Draw) -> pd.DataFrame:
    """The likelier pairs of each level, each weighted by the images that it would move."""
    prepared, tables = prepare(collection.features, collection.labels), []
    labels, truth = prepared.labels, collection.truth[prepared.rows]
    start = seeded(prepared.graph.pieces, labels)
    for level in levels(prepared.graph, start, labels):
        if level.odds.max() < LEAST_ODDS:
            break
        counts = contingency(level.numbers[start], truth)[0]
        classes, sizes = np.unique(truth)[counts.argmax(axis=1)], counts.sum(axis=1)
        classes[: len(prepared.classes)] = prepared.classes
        table = pd.DataFrame(level.clues).assign(
            right=classes[level.first] == classes[level.second],
            weight=np.minimum(sizes[level.first], sizes[level.second]),
        )
        tables.append(table.iloc[np.argsort(-level.odds)[: len(counts) // 3 + 1]])
    if not tables:
        return pd.DataFrame()
    table = pd.concat(tables).sample(PAIRS, replace=True, weights="weight", random_state=0)
    return table.assign(weight=1)


def evidence(collection: Draw) -> tuple[Hierarchy, Novelty, int, int]:
    """What the count is estimated from, and the true count."""
    prepared = prepare(collection.features, collection.labels)
    graph, labels = prepared.graph, prepared.labels
    novelty = measure_novelty(graph, labels)
    return hierarchy_of(graph, labels), novelty, labels.max() + 1, collection.count


def stops(hierarchy: Hierarchy, novelty: Novelty, old: int, count: int) -> pd.DataFrame:
    """Each count weighs as much as it adds to the logarithm, on which errors are judged."""
    counts = hierarchy.counts[:-1]
    table = pd.DataFrame(counting.stop_clues(hierarchy, novelty, old))
    return table.assign(right=counts > count, weight=10 / counts)[counts <= MOST_RATIO * count]


def closures(hierarchy: Hierarchy, novelty: Novelty, old: int, count: int) -> pd.DataFrame:
    stop = counting.first_stop(hierarchy, novelty, old)
    if stop == old or not novelty.trust:
        return pd.DataFrame()
    clues = counting.closed_clues(hierarchy, novelty, old, stop)
    return pd.DataFrame([clues]).assign(right=count == old, weight=1)


def verdicts(collection: Draw) -> pd.DataFrame:
    """About every other collection is given its count, as users and benchmarks do."""
    prepared = prepare(collection.features, collection.labels)
    graph, labels = prepared.graph, prepared.labels
    settled = partition(graph, labels, collection.count if len(labels) % 2 else None)[0]
    of_rows, of_clusters = confidence_clues(prepared, settled, check(prepared, labels < 0, settled))
    rows, clusters = prepared.rows, settled.clusters
    sample = replace(collection, labels=labels, truth=collection.truth[rows])
    numbers = np.append(prepared.classes, np.arange(len(prepared.classes), clusters.max() + 1))
    table = pd.DataFrame(of_clusters).iloc[clusters].assign(**of_rows)[sample.scored]
    weight = EASY_WEIGHT if collection.name in ("planted", "digits") else 1
    table = table.assign(right=sample.right(numbers[clusters]), weight=weight)
    return table.sample(IMAGES, replace=True, random_state=0)


def fitted(tables: list[pd.DataFrame], *, level_apart: bool = False) -> dict[str, float]:
    """With `level_apart`, each collection gets a constant of its own while the rest is fitted.

    Merges need only be in the right order within a collection. The count decides where they end.
    """
    table = pd.concat([each.assign(draw=n) for n, each in enumerate(tables) if len(each)])
    clues, rows = table.drop(columns=["right", "weight", "draw"]), np.arange(len(table))
    own = csr_array((np.full(len(table), float(level_apart)), (rows, table["draw"])))
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    model.fit(hstack([csr_array(clues.to_numpy(float)), own]), table["right"], table["weight"])
    return dict(zip(clues, model.coef_[0].round(2).tolist(), strict=False))


def main(work: Path) -> None:
    """The merges that are learnt from depend on the present weights, so a second fit can differ."""
    collections, found = list(lessons(work)), weights.WEIGHTS
    found["merge"] = fitted(from_each(merges, collections), level_apart=True)
    counted = from_each(evidence, collections)
    found["stop"] = fitted([stops(*each) for each in counted])
    found["closed"] = fitted([closures(*each) for each in counted])
    found["confidence"] = fitted(from_each(verdicts, collections[::2]))
    weights.FILE.write_text(json.dumps(found, indent=2) + "\n", "utf-8")
