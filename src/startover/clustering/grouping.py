"""`discover`'s grouping, from features and some labels to every image's cluster."""

from functools import cache
from typing import NamedTuple

import numpy as np

from startover.clustering import screening
from startover.clustering.arrays import class_means, consecutive, sizes_of, unit
from startover.clustering.classifier import CLUSTER_WEIGHTS, Classifier
from startover.clustering.evidence import WALKS, Scene, weigh
from startover.clustering.graph import (
    NEIGHBOURS,
    cohesion,
    degrees,
    neighbour_graph,
    neighbours_for,
    walks,
)
from startover.clustering.merging import Hierarchy
from startover.clustering.sample import sample_rows
from startover.clustering.settling import (
    FREE,
    Settled,
    labels_look_balanced,
    settle,
    settle_balanced,
    softmax,
)
from startover.clustering.whitening import Whitening, fit_whitening

MOST_ROWS, ROWS_PER_CLASS = 10_000, 30  # the graph holds a sample of the larger of these sizes
NEAR_COUNTS = np.array([1, 1.025, 1.05, 1.08])  # known clusters tend to take too many
MOST_OBJECTION = 2.0  # log-odds of the evidence that equal sizes may overrule
SUSPECT_CHANCE = 0.1  # of its own class, below which a labelled image is suspect


class Grouping(NamedTuple):
    """(N,) arrays. The known classes are the first clusters, and a labelled row keeps its own."""

    clusters: np.ndarray
    confidence: np.ndarray
    outlier: np.ndarray
    suspect: np.ndarray
    original: np.ndarray  # the row that stands for the row's near copies, which may be itself
    classifier: Classifier


class Screened(NamedTuple):
    """The rows that shape the clusters: a sample, without copies, junk and misfitting labels."""

    rows: np.ndarray
    labels: np.ndarray  # of those rows
    original: np.ndarray  # of all rows
    company: np.ndarray  # as `Classifier` holds it


def group(
    features: np.ndarray, labels: np.ndarray, count: int | None = None, seed: int = 0
) -> Grouping:
    """Group (N, D) unit features. `labels` numbers the known classes from 0, with -1 for none.

    Without `count`, the number of classes is estimated.
    """
    screened = screen(features, labels, count or 0, seed)
    whitening, scene, hierarchy = arrange(
        features[screened.rows], screened.labels, seed, count or 0
    )
    settled = settle_best(scene, hierarchy, count)
    return conclude(features, labels, screened, whitening, scene, settled)


def estimate_count(
    features: np.ndarray, labels: np.ndarray, named: np.ndarray | None = None
) -> tuple[int, Hierarchy]:
    """The number of classes that `group` would find, and the merges that lead to it.

    The rows `named` got their label by the naming of a cluster. Such a label only repeats the
    estimate's own choice, and says nothing on other clusters. It counts where it joins two.
    """
    named = np.zeros(len(labels), bool) if named is None else named
    given = consecutive(np.append(-1, np.where(named, -1, labels)))[1:] - 1
    screened = screen(features, given, 0, seed=0)
    _, scene, hierarchy = arrange(features[screened.rows], screened.labels, seed=0)
    clusters = settle_best(scene, hierarchy, None).clusters
    sizes = np.bincount(clusters)
    taken = 2 * np.bincount(clusters, named[screened.rows]) > sizes
    others = int((~taken)[given.max() + 1 :].sum())
    return max(1, int(labels.max()) + 1 + others), hierarchy


def screen(features: np.ndarray, labels: np.ndarray, count: int, seed: int) -> Screened:
    original = screening.originals(features, labels, seed)
    distinct = np.flatnonzero(original == np.arange(len(labels)))
    new = count - labels.max() - 1
    if (labels[distinct] < 0).sum() < new:  # the user asks for more clusters than that leaves
        distinct = np.arange(len(labels))
    most = max(MOST_ROWS, ROWS_PER_CLASS * max(count, labels.max() + 1))
    rows, limits = distinct[sample_rows(labels[distinct], most, seed)], [-1.0, 0.0]
    if len(rows) >= screening.LEAST_ROWS:
        junk, *limits = screening.junk(features[rows])
        good = rows[~junk | (labels[rows] >= 0)]
        rows = good if (labels[good] < 0).sum() >= new else rows
    trusted = np.where(screening.misfits(features[rows], labels[rows]), -1, labels[rows])
    return Screened(rows, trusted, original, np.array(limits, np.float32))


def set_scene(
    features: np.ndarray, labels: np.ndarray, seed: int, neighbours: int = NEIGHBOURS
) -> tuple[Whitening, Scene]:
    whitening = fit_whitening(features, labels, neighbours // 3 + 1)
    points, plain = whitening(features), unit(features - whitening.mean)
    k = min(neighbours, max(1, len(points) // 3), len(points) - 1)
    graph = neighbour_graph(points, k)
    return whitening, Scene(points, plain, graph, k, walks(graph, WALKS, seed), labels)


def arrange(
    features: np.ndarray, labels: np.ndarray, seed: int, at_least: int = 0
) -> tuple[Whitening, Scene, Hierarchy]:
    """If the classes turn out to be small or large, it starts again with other neighbours."""
    whitening, scene = set_scene(features, labels, seed)
    hierarchy = Hierarchy(scene, at_least)
    neighbours = neighbours_for(hierarchy.cut(hierarchy.likeliest_count()))
    if not scene.neighbours <= neighbours <= NEIGHBOURS:
        whitening, scene = set_scene(features, labels, seed, neighbours)
        hierarchy = Hierarchy(scene, at_least)
    return whitening, scene, hierarchy


def settle_best(scene: Scene, hierarchy: Hierarchy, count: int | None) -> Settled:
    """In clusters of equal size if the labels suggest that and the graph agrees, or else freely.

    Without `count`, equal clusters are tried in about the size of the known ones.
    """
    points, graph, labels = scene.points, scene.graph, scene.labels

    @cache
    def freely(count: int) -> Settled:
        return settle(points, graph, hierarchy.cut(count), labels, FREE)

    free, old = freely(count or hierarchy.likeliest_count()), labels.max() + 1
    if not labels_look_balanced(labels):
        return free
    by_size = len(labels) / np.median(np.bincount(free.clusters)[:old])
    counts = [count] if count else np.unique((by_size * NEAR_COUNTS).round().clip(old).astype(int))
    counts = [each for each in counts if count or hierarchy.objection(each) < MOST_OBJECTION]
    tries = [settle_balanced(points, graph, freely(each).clusters, labels) for each in counts]
    strain, balanced = min(tries, key=lambda tried: tried[0], default=(np.inf, free))
    return balanced if strain < np.inf else free


def cluster_clues(scene: Scene, clusters: np.ndarray, balanced: bool) -> dict[str, np.ndarray]:
    """What tells how far each cluster is one whole class."""
    count, labels = clusters.max() + 1, scene.labels
    sizes, held = sizes_of(clusters, count), cohesion(scene.graph, clusters)
    rival = np.full(count, -4.0)  # the odds of its likeliest merge with a larger or known cluster
    if count > max(1, labels.max() + 1):
        pairs = weigh(scene, clusters)
        first_yields = (pairs.first > labels.max()) & (sizes[pairs.first] < sizes[pairs.second])
        np.maximum.at(rival, np.where(first_yields, pairs.first, pairs.second), pairs.odds())
    links = scene.graph[labels >= 0][:, labels >= 0].tocoo()
    differing = links.data @ (labels[labels >= 0][links.row] != labels[labels >= 0][links.col])
    clues = {
        "constant": 1,
        "balanced": balanced,
        "cohesion": held,
        "usual_cohesion": np.average(held, weights=np.bincount(clusters, degrees(scene.graph))),
        "rival": rival.clip(max=2),
        "labels": np.sqrt(sizes_of(labels, count) / sizes),
        "agreement": 1 - (differing + 0.3) / (links.sum() + 3),  # of linked labelled images
        "size": np.log(sizes / np.median(sizes[clusters])).clip(-2, 2),
    }
    return {name: clue + np.zeros(count) for name, clue in clues.items()}


def conclude(
    features: np.ndarray,
    labels: np.ndarray,
    screened: Screened,
    whitening: Whitening,
    scene: Scene,
    settled: Settled,
) -> Grouping:
    """Build the classifier from the settled sample, and let it judge every row."""
    members, original, known = settled.clusters, screened.original, labels >= 0
    clues = cluster_clues(scene, members, bool(settled.bias.any()))
    classifier = Classifier(
        *whitening,
        centres=unit(class_means(scene.points, members, len(settled.bias))),
        bias=settled.bias,
        pull=np.array(settled.pull[:2], np.float32),
        trust=np.array(sum(CLUSTER_WEIGHTS[name] * clues[name] for name in clues), np.float32),
        examples=features[screened.rows],
        members=members,
        neighbours=np.array([scene.neighbours]),
        company=screened.company,
    )
    clusters, confidence, outlier = classifier(features)
    suspect = known & (clusters != labels)
    if (doubted := np.flatnonzero(suspect)).size:
        chances = softmax(classifier.look(features[doubted], scene.points).logits)
        suspect[doubted] = chances[np.arange(len(doubted)), labels[doubted]] < SUSPECT_CHANCE
    clusters, confidence = np.where(known, labels, clusters), np.where(known, 1, confidence)
    following = ~np.isin(np.arange(len(labels)), screened.rows) & (clusters != clusters[original])
    leader = np.where(following, original, np.arange(len(labels)))
    outlier = (outlier & ~known)[original] & ~known
    confidence = np.where(outlier, 0, confidence[leader])
    return Grouping(clusters[leader], confidence, outlier, suspect, original, classifier)
