"""Taking up a few new labels in a moment, so that the clusters they don't touch stay in place."""

import numpy as np

from startover.clustering import questions
from startover.clustering.arrays import consecutive, sizes_of
from startover.clustering.graph import NEIGHBOURS, neighbours_for, within_clusters
from startover.clustering.grouping import set_scene
from startover.clustering.merging import PIECE, Earlier, Hierarchy, pieces
from startover.clustering.settling import FREE, Pull, settle

NUDGE = Pull(FREE.means, FREE.votes, 4)


class Regrouper:
    """Holds the graph of one result's (N, D) unit features, which takes longest to make."""

    def __init__(self, features: np.ndarray, labels: np.ndarray, clusters: np.ndarray) -> None:
        """`labels` are those that the `clusters` were found with."""
        self.clusters = consecutive(clusters)
        neighbours = min(neighbours_for(self.clusters), NEIGHBOURS)  # more would slow each action
        _, self.scene = set_scene(features, labels, 0, neighbours)
        self.near = questions.surroundings(self.scene.points)

    def __call__(self, labels: np.ndarray, changed: np.ndarray) -> np.ndarray:
        """The clusters under these labels, of which the rows `changed` are not as they were.

        The clusters of those rows are cut into pieces, and merged again on evidence.
        """
        scene, before = self.scene._replace(labels=labels), self.clusters
        touched = np.isin(before, before[changed])
        fine = pieces(within_clusters(scene.graph, before), labels, PIECE)
        classes = np.full(before.max() + 1, -1)
        np.maximum.at(classes, before, labels)
        whole = np.where(classes >= 0, classes, fine.max() + 1 + np.arange(len(classes)))[before]
        start = consecutive(np.where(touched, fine, whole))
        hierarchy = Hierarchy(scene, start=start, earlier=Earlier(before, touched))
        merged = hierarchy.cut(hierarchy.likeliest_count())
        settled = settle(scene.points, scene.graph, merged, labels, NUDGE).clusters
        # Any other image moves only to a class or cluster that holds a corrected one.
        corrected = sizes_of(merged[changed], merged.max() + 1) > 0
        return np.where(touched | corrected[settled], settled, merged)


def propose_split(features: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Of one cluster's unit features, the rows of the part that stands apart from the rest.

    That is the part with fewer of the `labelled` rows, or else the smaller one. Its labelled
    rows stay, unless it has no others.
    """
    none = np.full(len(features), -1)
    scene = set_scene(features, none, seed=0)[1]
    halves = settle(scene.points, scene.graph, Hierarchy(scene, 2).cut(2), none, FREE).clusters
    weights = np.bincount(halves, 1 + len(features) * labelled, minlength=2)
    part = halves == weights.argmin()
    return part & ~labelled if (part & ~labelled).any() else part
