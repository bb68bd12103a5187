"""Fitting the weights of the merges' evidence and of the confidence, on the development sets."""

from collections.abc import Iterator
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.yardstick.draws import KINDS, Draw, Kind, answered, draw, whole
from benchmarks.yardstick.sets import DEVELOPMENT, WEAKER, load, planted
from startover.clustering import evidence, grouping
from startover.clustering.matching import contingency, matched
from startover.clustering.merging import Hierarchy

SEED = 1000  # the yardstick's own draws have lower seeds
LEAST_ODDS = -2.5  # merges far beyond the right count teach nothing
PAIRS, IMAGES = 200, 200  # that each draw gives


def lessons(work: Path, without: str = "") -> Iterator[Draw]:
    """Collections of the yardstick's kinds, and smaller, larger and planted ones."""
    rng = np.random.default_rng(SEED)

    def kinds(count: int) -> list:
        return [KINDS[number % len(KINDS)] for number in rng.permutation(2 * len(KINDS))[:count]]

    for name in (*DEVELOPMENT, *WEAKER, "digits"):
        if name.removeprefix("dino-") == without:
            continue
        source, own = load(name, work), name in DEVELOPMENT
        yield from (draw(name, source, kind, rng) for kind in kinds(45 if own else 10))
        yield from (answered(draw(name, source, kind, rng), rng) for kind in kinds(10 * own))
        yield from (whole(name, source, rng) for _ in range(8 * (name != "digits")))
        for kind in kinds(14 * own):
            yield draw(name, source, kind, rng, (3, 7), rng.uniform(0.3, 1.5))
        yield from (draw(name, source, kind, rng, (6, 60), 6) for kind in kinds(4 * own))
        for share in (0.5, 0.9) * 3 * own:  # a few small new classes beside sorted ones
            kind = Kind(rng.choice(["equal", "tail", "giant"]), share, "few")
            yield draw(name, source, kind, rng, (4, 16), rng.uniform(0.5, 2))
    for seed, kind in enumerate(kinds(50)):
        yield draw("planted", planted(seed), kind, rng, (3, 30))


def merges(collection: Draw) -> pd.DataFrame:
    """The likelier pairs of each level, each weighted by the images that it would move."""
    scene, tables = grouping.set_scene(collection.features, collection.labels, 0)[1], []
    for level in Hierarchy(scene):
        if level.odds.max(initial=-np.inf) < LEAST_ODDS:
            break
        pairs, counts = (
            evidence.weigh(scene, level.clusters),
            contingency(level.clusters, collection.truth)[0],
        )
        numbers, sizes = np.arange(len(counts)), counts.sum(axis=1)
        classes = np.where(numbers <= scene.labels.max(), numbers, counts.argmax(axis=1))
        moved = np.minimum(sizes[pairs.first], sizes[pairs.second])
        table = pd.DataFrame(pairs.clues).assign(
            right=classes[pairs.first] == classes[pairs.second], weight=moved
        )
        tables.append(table.iloc[np.argsort(-pairs.odds())[: level.size // 3 + 1]])
    if not tables:
        return pd.DataFrame()
    table = pd.concat(tables)
    return table.sample(PAIRS, replace=True, weights="weight", random_state=0).drop(
        columns="weight"
    )


def verdicts(collection: Draw) -> pd.DataFrame:
    found = grouping.group(collection.features, collection.labels)
    classifier, scored = found.classifier, collection.scored
    labels = grouping.screen(collection.features, collection.labels, 0, 0).labels
    scene = grouping.arrange(classifier.examples, labels, 0)[1]
    of_clusters = pd.DataFrame(
        grouping.cluster_clues(scene, classifier.members, classifier.bias.any())
    )
    table = of_clusters.iloc[found.clusters[scored]].assign(
        **classifier.clues(classifier.look(collection.features[scored], scene.points)),
        right=matched(found.clusters[scored], collection.truth[scored]),
    )
    return table.sample(IMAGES, replace=True, random_state=0)


def fitted(lesson: object, collections: list[Draw]) -> dict[str, float]:
    with Pool() as pool:
        table = pd.concat(pool.map(lesson, collections, chunksize=2)).dropna()
    clues = table.drop(columns="right")
    model = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    weights = model.fit(clues, table["right"].astype(bool)).coef_[0]
    return dict(zip(clues, weights.round(2).tolist(), strict=True))


def main(work: Path, without: str) -> None:
    """The merges that are learnt from depend on the weights, so fit again until they stay."""
    collections = list(lessons(work, without))
    evidence.WEIGHTS.update(fitted(merges, collections))
    print("evidence.py:", evidence.WEIGHTS)
    print("classifier.py:", fitted(verdicts, collections))
