"""A simulated user, who answers the review page's questions or random ones."""

import numpy as np

from benchmarks.yardstick.draws import Draw
from startover.clustering.arrays import consecutive
from startover.clustering.matching import matched
from startover.curation import questions
from startover.curation.regrouping import Regrouper
from startover.discover.grouping import group

ANSWERS = 3  # a class, given one a class at a time


def curves(collection: Draw) -> dict[str, float]:
    """Accuracies on the images that were never asked, and the first one on all."""
    features, truth, given = collection.features, collection.truth, collection.labels
    first, rng = group(features, given), np.random.default_rng(0)
    regrouper = Regrouper(features, first.clusters)

    def accuracy(clusters: np.ndarray, rows: np.ndarray) -> float:
        return 100 * matched(clusters[rows], truth[rows]).mean()

    found = {"before, on all": accuracy(first.clusters, given < 0)}
    for way in "chosen", "random":
        known, results = given >= 0, {"0": first.clusters}
        for number in range(1, ANSWERS + 1):
            asked = rng.permutation(np.flatnonzero(~known))[: collection.count]
            if way == "chosen":
                asked = questions.choose(regrouper.near, 1 - first.confidence, known, len(asked))
            known[asked] = True
            labels = consecutive(np.append(-1, np.where(known, truth, -1)))[1:] - 1
            results[str(number)] = regrouper(first.clusters, labels, known & (given < 0))
        results["3, grouped afresh"] = group(features, labels).clusters
        found |= {f"{way} {name}": accuracy(each, ~known) for name, each in results.items()}
    return found
