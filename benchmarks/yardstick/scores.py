"""What is measured on one collection."""

import warnings

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.manifold import TSNE

from benchmarks.yardstick.draws import BURST, JUNK, Draw
from startover.clustering.doubt import DOUBTFUL_SHARE
from startover.clustering.grouping import Grouping, estimate_count, group
from startover.clustering.matching import matched

NAMED = 3  # clusters, of which the most are one new class
BINS = np.linspace(0, 1, 6)[1:-1]


def accuracy(clusters: np.ndarray, collection: Draw) -> float:
    scored = collection.scored
    return 100 * matched(clusters[scored], collection.truth[scored]).mean()


def pinned_accuracy(clusters: np.ndarray, collection: Draw) -> float:
    """A known class's cluster counts for that class alone, as a user sees it."""
    found, truth = clusters[collection.scored], collection.truth[collection.scored]
    new = np.minimum(found, truth) > collection.labels.max()
    right = matched(found[new], truth[new]).sum() if new.any() else 0
    return 100 * (right + (found == truth)[~new].sum()) / len(truth)


def peers(collection: Draw) -> dict[str, float]:
    features, count = collection.features, collection.count
    places = TSNE(perplexity=min(30, len(features) / 4), random_state=0).fit_transform(features)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        dense = HDBSCAN().fit_predict(places)
    found = {
        "ward": fcluster(ward(features), count, "maxclust"),
        "kmeans": KMeans(count, n_init=3, random_state=0).fit_predict(features),
        "hdbscan": dense,
    }
    return {name: accuracy(clusters, collection) for name, clusters in found.items()}


def ours(collection: Draw) -> dict[str, float]:
    features, labels, truth = collection.features, collection.labels, collection.truth
    found, scored, count = group(features, labels), collection.scored, collection.count
    right, confidence = matched(found.clusters[scored], truth[scored]), found.confidence[scored]
    wrong_labels, estimate = (labels >= 0) & (labels != truth), len(found.classifier.centres)
    bursts = [truth == number for number in (BURST, BURST - 1) if (truth == number).any()]
    bins, named = np.digitize(confidence, BINS), with_names(collection, found)
    return {
        "discover": accuracy(found.clusters, collection),
        "pinned": pinned_accuracy(found.clusters, collection),
        "given_count": accuracy(group(features, labels, count).clusters, collection),
        "ratio": estimate / count,
        "naming_worsens": _worsens(collection, estimate, named, named != labels),
        "labelling_worsens": _worsens(collection, estimate, named, None),
        "junk": (truth == JUNK).sum(),
        "junk_caught": found.outlier[truth == JUNK].sum(),
        "good": scored.sum(),
        "good_caught": found.outlier[scored].sum(),
        "wrong": wrong_labels.sum(),
        "wrong_caught": found.suspect[wrong_labels].sum(),
        "flagged": found.suspect.sum() * wrong_labels.any(),
        "bursts": len(bursts),
        "burst_counted": sum(len(set(found.original[burst])) for burst in bursts),
        "burst_classes": sum(_is_a_class(burst, found.clusters) for burst in bursts),
        "error": 100 - 100 * right.mean(),
        "surer_error": 100 - 100 * right[confidence >= np.median(confidence)].mean(),
    } | {
        f"excess_{bin_}": (confidence - right)[bins == bin_].sum() for bin_ in range(len(BINS) + 1)
    }


def _is_a_class(burst: np.ndarray, clusters: np.ndarray) -> bool:
    return any(burst[clusters == cluster].mean() > 0.9 for cluster in set(clusters[burst]))


def with_names(collection: Draw, found: Grouping) -> np.ndarray:
    """The labels once a user has given the purest new clusters their right names."""
    labels, truth, old = collection.labels.copy(), collection.truth, collection.labels.max() + 1
    before, purities = len(found.classifier.centres), {}
    for cluster in range(old, before):
        members = truth[(found.clusters == cluster) & (truth >= 0)]
        if len(members) >= 5 and (name := np.bincount(members).argmax()) >= old:
            purities[cluster, name] = (members == name).mean()
    names: dict[int, int] = {}
    for cluster, name in sorted(purities, key=purities.__getitem__, reverse=True)[:NAMED]:
        members = np.flatnonzero((found.clusters == cluster) & ~found.outlier)
        sure = members[np.argsort(found.confidence[members])][int(DOUBTFUL_SHARE * len(members)) :]
        labels[sure] = names.setdefault(name, old + len(names))
    return labels


def _worsens(collection: Draw, before: int, labels: np.ndarray, named: np.ndarray | None) -> float:
    if (labels == collection.labels).all():
        return np.nan
    after = estimate_count(collection.features, labels, named)[0]
    return abs(after - collection.count) > abs(before - collection.count)
