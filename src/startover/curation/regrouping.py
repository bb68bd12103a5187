"""Taking up a few new labels in a moment, so that the clusters they don't touch stay in place."""

import numpy as np

from startover.clustering.arrays import consecutive, membership, sizes_of
from startover.curation import questions
from startover.discover.graph import build_graph, pieces, within_clusters
from startover.discover.merging import hierarchy_of, merge, seeded
from startover.discover.preparing import neighbours_for
from startover.discover.settling import Settler

PRIOR = 2  # log-odds that what was together joins again, and that what was apart stays so
CLOSED = -99  # for two clusters of which neither is touched
NUDGES = 4  # steps of settling


class Regrouper:
    """Holds the graph of one result's (N, D) unit features, which takes longest to make."""

    def __init__(self, features: np.ndarray, clusters: np.ndarray) -> None:
        self.graph = build_graph(features, 0, neighbours_for(consecutive(clusters)))
        self.near = questions.surroundings(self.graph.points)

    def __call__(self, before: np.ndarray, labels: np.ndarray, changed: np.ndarray) -> np.ndarray:
        """The clusters under these labels, of which the rows `changed` are not as they were.

        The clusters that those rows had `before` are cut into pieces, and merged again on evidence.
        """
        graph, before = self.graph, consecutive(before)
        touched = np.isin(before, before[changed])
        fine = pieces(within_clusters(graph.links, before))
        start = seeded(np.where(touched, before.max() + 1 + fine, before), labels)
        homes = membership(start, start.max() + 1) @ membership(before, before.max() + 1).T
        opened = sizes_of(start[touched], start.max() + 1)

        def prior(numbers: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
            members = membership(numbers, numbers.max() + 1)
            own, open_ = members @ homes, members @ opened > 0
            together = (own[a] * own[b]).sum(axis=1) > 0
            return np.where(open_[a] | open_[b], np.where(together, PRIOR, -PRIOR), CLOSED)

        hierarchy = merge(graph, start, labels, prior)
        # There are no more clusters than before, but for classes that the changed rows brought.
        brought = len(np.setdiff1d(labels[changed], np.append(labels[~changed], -1)))
        merged = hierarchy.cut(min(hierarchy.likeliest_count(), before.max() + 1 + brought))
        settled = Settler(graph, labels)(merged, steps=NUDGES).clusters
        # Any other image moves only to a class or cluster that holds a corrected one.
        corrected = sizes_of(merged[changed], merged.max() + 1) > 0
        return np.where(touched | corrected[settled], settled, merged)


def propose_split(features: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Of one cluster's unit features, the rows of the part that stands apart from the rest.

    That is the part with fewer of the `labelled` rows, or else the smaller one. Its labelled
    rows stay, unless it has no others.
    """
    none = np.full(len(features), -1)
    graph = build_graph(features, seed=0)
    halves = Settler(graph, none)(hierarchy_of(graph, none, 2).cut(2)).clusters
    weights = np.bincount(halves, 1 + len(features) * labelled, minlength=2)
    part = halves == weights.argmin()
    return part & ~labelled if (part & ~labelled).any() else part
