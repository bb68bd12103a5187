"""From the graph and its labels to settled clusters."""

from functools import cache, partial

import numpy as np

from startover.discover.counting import count_classes
from startover.discover.graph import Graph
from startover.discover.merging import Hierarchy, hierarchy_of, merge
from startover.discover.novelty import measure_novelty
from startover.discover.settling import Settled, Settler
from startover.discover.sizes import counts_by_size, equalised, labels_look_equal, look_even
from startover.discover.teaching import label_fit, taught

FINER, ROUGH_STEPS = 1.4, 3


def partition(graph: Graph, labels: np.ndarray, count: int | None) -> tuple[Settled, Hierarchy]:
    """Without `count`, the number of classes is estimated."""
    hierarchy, old = hierarchy_of(graph, labels, count or 0), labels.max() + 1
    settle, novelty = Settler(graph, labels), measure_novelty(graph, labels)
    first = count or count_classes(hierarchy, novelty, old)
    freely, merges = cache(partial(settled_at, settle, hierarchy)), hierarchy
    if even := look_even(freely(first).clusters, old, novelty):
        merges = hierarchy_of(graph, labels, count or 0, even=True)
        freely = cache(partial(settled_at, settle, merges, even=True))
    free = freely(first)
    if not labels_look_equal(labels):
        return free, hierarchy
    counts = [count] if count else counts_by_size(free.clusters, old)
    tries = [equalised(settle, freely(n).clusters) for n in counts if n <= merges.counts[0]]
    cost, equal = min(tries, key=lambda tried: tried[0], default=(np.inf, free))
    return equal._replace(even=even) if cost < np.inf else free, hierarchy


def settled_at(settle: Settler, hierarchy: Hierarchy, count: int, *, even: bool = False) -> Settled:
    """The known classes start as the graph has them, or as the labels alone would share them out.

    The better start is the one from which the labelled rows find their own class more surely.
    """
    start = hierarchy.cut(count) if even else cut_with_care(settle, hierarchy, count)
    other = taught(settle.graph.points, settle.labels, start)
    starts = [start] if np.array_equal(start, other) else [start, other]
    best = max(map(settle, starts), key=lambda each: label_fit(each.logits, settle.labels))
    return best._replace(even=even)


def cut_with_care(settle: Settler, hierarchy: Hierarchy, count: int) -> np.ndarray:
    """The last merges matter most, so they are made anew from clusters that have settled."""
    finer = settle(hierarchy.cut(round(FINER * count)), steps=ROUGH_STEPS).clusters
    return merge(settle.graph, finer, settle.labels).cut(count)
