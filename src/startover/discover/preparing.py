"""From features and labels to the graph of the rows that shape the clusters.

Rows and classes are put in an order that goes by content, so their names and order move nothing.
"""

from typing import NamedTuple

import numpy as np

from startover.clustering.arrays import sizes_of
from startover.discover.copies import find_copies, shown_originals
from startover.discover.graph import NEIGHBOURS, Graph, build_graph
from startover.discover.lots import draw_lots
from startover.discover.merging import hierarchy_of
from startover.discover.sample import sample_rows
from startover.discover.screening import Density, measure_density
from startover.discover.whitening import label_share

LEAST_NEIGHBOURS, SMALL_CLUSTER = 5, 18


class Prepared(NamedTuple):
    """Of N rows, R make up the graph: a sample, without copies and unlabelled junk."""

    rows: np.ndarray  # (R,)
    features: np.ndarray  # (R, D)
    seed: int
    labels: np.ndarray  # (R,) as places in `classes`
    classes: np.ndarray  # the known classes' own numbers
    graph: Graph
    density: Density  # of the R rows
    reach: np.ndarray  # (R,) the distance within which another row is a copy
    frames: np.ndarray  # (R,) how many rows each stands for, with identical ones counted once
    original: np.ndarray  # (N,) the row that is judged in place of each
    shown: np.ndarray  # (N,) the row of which each is said to be a copy, or itself

    def graph_with(self, fewer: np.ndarray) -> Graph:
        """The graph, without any trace of the labels that `fewer` lacks."""
        if not label_share(self.labels):
            return self.graph
        return build_graph(
            self.features, self.seed, self.graph.neighbours, self.density.junk, fewer
        )


def prepare(
    features: np.ndarray,
    labels: np.ndarray,
    count: int = 0,
    seed: int = 0,
    untrained: np.ndarray | None = None,
) -> Prepared:
    """Enough rows are kept for `count` clusters. Copies go by the `untrained` features, if any."""
    untrained = features if untrained is None else untrained
    every, lots = np.arange(len(labels)), draw_lots(untrained, seed)[:, 0]
    order, differing = np.argsort(lots, kind="stable"), np.unique(lots, return_index=True)[1]
    copies = find_copies(untrained, order)
    shown = shown_originals(untrained, copies, labels)
    original = np.where(shown == shown[copies.original], copies.original, every)
    given, new = labels[shown], count - labels.max() - 1
    counted = (original == every) & (copies.counted | (given >= 0))
    if (given[counted] < 0).sum() < new:
        original, given, counted = every, labels, every >= 0
    rows = sample_rows(features, order[counted[order]], given, count)
    each, junk, limits = measure_density(features[rows])
    kept = ~junk | (given[rows] >= 0) | ((~junk & (given[rows] < 0)).sum() < new)
    rows, density = rows[kept], Density(each[kept], junk[kept], limits)
    numbers, firsts = np.unique(np.append(-1, given[rows]), return_index=True)
    classes = numbers[np.argsort(firsts)][1:]
    places = np.append(np.argsort(classes), -1)[given[rows]]
    examples = features[rows]
    graph = fitting_graph(examples, seed, density.junk, places)
    reach, frames = copies.distance[rows], sizes_of(original[differing], len(labels))[rows]
    return Prepared(
        rows, examples, seed, places, classes, graph, density, reach, frames, original, shown
    )


def fitting_graph(features: np.ndarray, seed: int, apart: np.ndarray, labels: np.ndarray) -> Graph:
    """With fewer neighbours if nearly all rows lie in small clusters, which they would overrun."""
    graph = build_graph(features, seed, NEIGHBOURS, apart, labels)
    hierarchy = hierarchy_of(graph, np.full(len(features), -1))
    neighbours = neighbours_for(hierarchy.cut(hierarchy.likeliest_count()))
    return (
        build_graph(features, seed, neighbours, apart, labels)
        if neighbours < graph.neighbours
        else graph
    )


def neighbours_for(clusters: np.ndarray) -> int:
    usual, large = np.quantile(np.bincount(clusters)[clusters], [0.5, 0.9])
    small = usual < SMALL_CLUSTER and large < 2 * SMALL_CLUSTER
    return max(LEAST_NEIGHBOURS, int(usual / 2)) if small else NEIGHBOURS
