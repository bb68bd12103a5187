"""`discover`'s clustering, which ends in a classifier that also takes further images."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from startover.clustering.neighbour_count import usual_neighbours
from startover.clustering.prototypes import classify
from startover.clustering.sample import sample_rows
from startover.clustering.semi_supervised import semi_supervised_kmeans
from startover.clustering.spectral import cohesion, embed, neighbour_graph
from startover.clustering.whitening import Whitening, class_means, fit_whitening, unit

MOST_ROWS, ROWS_PER_CLASS = 20_000, 30  # the graph holds a sample of the larger of these sizes


class Classifier(NamedTuple):
    mean: np.ndarray  # (D,)
    whitening: np.ndarray  # (D, D)
    centres: np.ndarray  # (K, D) unit rows, after the whitening
    cohesion: np.ndarray  # (K,) from 0 to 1

    def __call__(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cluster of each of (N, D) features, and a confidence from 0 to 1."""
        clusters, chances = classify(Whitening(self.mean, self.whitening)(features), self.centres)
        return clusters, chances * self.cohesion[clusters]

    def tensors(self) -> Mapping[str, np.ndarray]:
        return {f"classifier.{name}": array for name, array in self._asdict().items()}


def group(features: np.ndarray, labels: np.ndarray, count: int, seed: int) -> Classifier:
    """From (N, D) features and their old classes, with -1 for an unlabelled row."""
    whitening = fit_whitening(features, labels)
    rows = sample_rows(labels, max(MOST_ROWS, ROWS_PER_CLASS * count), seed)
    points, members = whitening(features), labels.copy()
    graph = neighbour_graph(points[rows], usual_neighbours(len(rows), count))
    found = semi_supervised_kmeans(embed(graph, count, seed), labels[rows], count, seed).clusters
    members[rows] = found
    centres = unit(class_means(points, members, count))
    return Classifier(*whitening, centres, cohesion(graph, found, count))
