"""Where the merging stops, by the graph's evidence and by what the hidden labels tell."""

import numpy as np

from startover.discover.merging import Hierarchy
from startover.discover.novelty import Novelty
from startover.discover.weights import Clues, log_odds

ODDS_RANGE = -12, 4
DISTINCT = -5  # log-odds of a merge, below which a cluster is new however small it is


def best_odds(hierarchy: Hierarchy) -> np.ndarray:
    """At each count but the last, those of the likeliest merge that is still to come."""
    return np.maximum.accumulate(hierarchy.odds[::-1])[::-1].clip(*ODDS_RANGE)


def stop_clues(hierarchy: Hierarchy, novelty: Novelty, old: int) -> Clues:
    """Of whether there are fewer classes than clusters, at each count but the last."""
    counts = hierarchy.counts[:-1]
    return {
        "constant": 1,
        "no_labels": 1 - novelty.trust,
        "odds": best_odds(hierarchy),
        # Against the count that there would be if new classes were as large as known ones.
        "excess": novelty.trust * np.log(counts * novelty.known_share / max(1, old)),
    }


def closed_clues(hierarchy: Hierarchy, novelty: Novelty, old: int, count: int) -> Clues:
    """Of whether nothing is new, although the merging stopped at `count`."""
    return {
        "constant": 1,
        "surprise": novelty.surprise,
        "last_odds": best_odds(hierarchy)[-1],
        "new": (1 - novelty.trust) * np.log(count / old),
        "size": np.log(len(hierarchy.start) / count),
    }


def first_stop(hierarchy: Hierarchy, novelty: Novelty, old: int) -> int:
    return hierarchy.stop(log_odds("stop", stop_clues(hierarchy, novelty, old)) <= 0)


def count_classes(hierarchy: Hierarchy, novelty: Novelty, old: int) -> int:
    """If nothing seems new, the merging goes on until only distinct clusters are left."""
    count = first_stop(hierarchy, novelty, old)
    if count > old and novelty.trust:
        if log_odds("closed", closed_clues(hierarchy, novelty, old, count)) > 0:
            return min(count, hierarchy.stop(best_odds(hierarchy) <= DISTINCT))
    return count
