"""`discover`'s grouping, from features and some labels to every image's cluster."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from startover.clustering.arrays import blocks, consecutive
from startover.discover.checking import Check, check
from startover.discover.classifier import Classifier
from startover.discover.confidence import IMAGE_CLUES, cluster_clues, image_clues
from startover.discover.merging import Hierarchy
from startover.discover.partition import partition
from startover.discover.preparing import Prepared, prepare
from startover.discover.screening import still_scenes
from startover.discover.settling import VOTES, Settled, softmax
from startover.discover.weights import WEIGHTS, Clues, log_odds

SUSPECT_CHANCE = 0.1  # of its own class, below which a labelled image is suspect


class Grouping(NamedTuple):
    """(N,) arrays. The known classes are the first clusters, and a labelled row keeps its own."""

    clusters: np.ndarray
    confidence: np.ndarray
    outlier: np.ndarray
    suspect: np.ndarray
    original: np.ndarray  # the row that stands for the row's near copies, which may be itself
    classifier: Classifier
    check: Check


class Earlier(NamedTuple):
    """Of a grouping of features that had not been trained on the labels.

    Trained ones remember the labels, so they cannot be checked. They also look surer than they
    are, and bring different images as near as copies.
    """

    features: np.ndarray
    check: Check
    confidence: float  # the mean, over unlabelled images


def group(
    features: np.ndarray,
    labels: np.ndarray,
    count: int | None = None,
    seed: int = 0,
    *,
    named: np.ndarray | None = None,
    earlier: Earlier | None = None,
) -> Grouping:
    """Group (N, D) unit features. `labels` numbers the known classes from 0, with -1 for none.

    Without `count`, the number of classes is estimated. The rows `named` got their label by the
    naming of a cluster. Such a label repeats an earlier grouping, so it checks none.
    """
    prepared = prepare(features, labels, count or 0, seed, earlier.features if earlier else None)
    rows, graph = prepared.rows, prepared.graph
    settled = partition(graph, prepared.labels, count)[0]
    fixed = np.zeros(len(rows), bool) if named is None else named[prepared.shown[rows]]
    checked = earlier.check if earlier else check(prepared, fixed, settled)
    level = earlier.confidence if earlier else None
    classifier = _classifier(prepared, settled, checked, level)

    clusters, confidence = np.empty(len(labels), int), np.empty(len(labels), np.float32)
    clusters[rows], confidence[rows] = classifier.members, classifier.confidence
    chance, known = np.ones(len(labels)), labels >= 0  # of each row's own label
    chance[rows] = softmax(settled.logits)[np.arange(len(rows)), prepared.labels]
    others, original = np.setdiff1d(np.arange(len(labels)), rows), prepared.original
    for part in blocks(len(others), 4 * len(settled.bias) + 1024):
        some = others[part]
        scores = classifier.scores(features[some], graph.points)
        clusters[some], confidence[some], _ = classifier.judge(scores)
        chance[some] = softmax(scores.logits)[np.arange(len(some)), labels[prepared.shown[some]]]
    strays = (clusters != clusters[original]) | ((confidence == 0) != (confidence[original] == 0))
    confidence = np.where(strays, confidence[original], confidence)
    clusters, chance = clusters[original], chance[original]
    given = labels[prepared.shown]
    clusters, confidence = np.where(given < 0, clusters, given), np.where(given < 0, confidence, 1)
    suspect = known & (chance < SUSPECT_CHANCE)
    checked = checked if earlier else checked.renumbered(prepared.classes)
    return Grouping(
        clusters, confidence, confidence == 0, suspect, prepared.shown, classifier, checked
    )


def estimate_count(
    features: np.ndarray, labels: np.ndarray, named: np.ndarray | None = None
) -> tuple[int, Hierarchy]:
    """The number of classes that `group` would find, and the merges that lead to it.

    The label of a row that was `named` with its cluster only repeats the estimate's own choice,
    and says nothing on other clusters. It counts where it joins two.
    """
    named = np.zeros(len(labels), bool) if named is None else named
    given = consecutive(np.append(-1, np.where(named, -1, labels)))[1:] - 1
    prepared = prepare(features, given)
    settled, hierarchy = partition(prepared.graph, prepared.labels, None)
    taken = 2 * np.bincount(settled.clusters, named[prepared.rows]) > np.bincount(settled.clusters)
    others = int((~taken)[given.max() + 1 :].sum())
    return max(1, int(labels.max()) + 1 + others), hierarchy


def confidence_clues(prepared: Prepared, settled: Settled, checked: Check) -> tuple[Clues, Clues]:
    """Those of the graph's rows, and those of its clusters."""
    density, usual = prepared.density.each, prepared.density.limits[1]
    of_rows = image_clues(settled.logits, settled.votes, density, usual, settled.clusters)
    return of_rows, cluster_clues(prepared.graph, prepared.labels, settled, checked)


def _classifier(
    prepared: Prepared, settled: Settled, checked: Check, level: float | None
) -> Classifier:
    """With the known classes under their own numbers, and the mean confidence at `level`."""
    of_rows, of_clusters = confidence_clues(prepared, settled, checked)
    trust, free = log_odds("confidence", of_clusters), prepared.labels < 0
    odds = log_odds("confidence", of_rows) + trust[settled.clusters]
    shift = 0.0
    if level and free.any():
        shift = brentq(lambda by: expit(odds[free] + by).mean() - min(level, 0.9999), -99, 99)
    still = still_scenes(prepared.graph, settled.clusters, prepared.labels, prepared.frames)
    confidence = np.where(free, expit(odds + shift).clip(1e-6) * ~still, 1)
    numbers = np.append(prepared.classes, np.arange(len(prepared.classes), len(trust)))
    order = np.argsort(numbers)
    return Classifier(
        *prepared.graph.whitening,
        weights=settled.weights[order].astype(np.float32),
        bias=settled.bias[order].astype(np.float32),
        vote_weight=np.array([VOTES], np.float32),
        neighbours=np.array([prepared.graph.neighbours]),
        clue_weights=np.array([WEIGHTS["confidence"][name] for name in IMAGE_CLUES], np.float32),
        trust=(trust + shift)[order].astype(np.float32),
        density=prepared.density.limits,
        examples=prepared.features,
        members=numbers[settled.clusters],
        confidence=confidence.astype(np.float32),
        reach=prepared.reach,
    )
