"""Where the merging stops, by the graph's evidence and by what the held-back labels tell."""

import numpy as np

from startover.discover.merging import Hierarchy
from startover.discover.novelty import Novelty
from startover.discover.weights import Clues, log_odds

# All odds are logarithms, of whether a merge is right.
ODDS_RANGE = -12, 4
PLAIN, DOUBTFUL, DISTINCT = 1, -2, -5
LARGE_CLUSTER = 200
LEAST_EXCESS = -0.2  # new classes may be larger than known ones, so labels hardly force a split
STOP_ODDS = 0.2  # a little above even, because a split is more easily mended than a merge
CLOSED_ODDS = -1.1  # one in four, because needless clusters cost more names than missed ones do


def best_odds(hierarchy: Hierarchy) -> np.ndarray:
    """At each count but the last, those of the likeliest merge that is still to come."""
    return np.maximum.accumulate(hierarchy.odds[::-1])[::-1].clip(*ODDS_RANGE)


def stop_clues(hierarchy: Hierarchy, novelty: Novelty, old: int) -> Clues:
    """Of whether there are fewer classes than clusters, at each count but the last."""
    odds = best_odds(hierarchy)
    # Against the count that there would be if new classes were as large as known ones.
    expected: float = max(1, old) / novelty.known_share
    excess = np.log(hierarchy.counts[:-1] / expected).clip(LEAST_EXCESS)
    return {
        "constant": 1,
        "odds": odds,
        "few_labels": 1 - novelty.trust,
        "odds_with_few_labels": (1 - novelty.trust) * odds,
        "excess": novelty.trust * excess,
    }


def closed_clues(hierarchy: Hierarchy, novelty: Novelty, old: int, count: int) -> Clues:
    """Of whether nothing is new, although the merging stopped at `count`."""
    return {
        "constant": 1,
        "surprise": max(0, novelty.surprise),
        "last_odds": best_odds(hierarchy)[-1],
        "new_with_few_labels": (1 - novelty.trust) * np.log(count / old),
    }


def first_stop(hierarchy: Hierarchy, novelty: Novelty, old: int) -> int:
    """However many classes the labels suggest, a merge that is plainly right is made."""
    enough = log_odds("stop", stop_clues(hierarchy, novelty, old)) <= STOP_ODDS
    return hierarchy.stop(np.logical_and(enough, best_odds(hierarchy) <= PLAIN))


def count_classes(hierarchy: Hierarchy, novelty: Novelty, old: int) -> int:
    """The merging goes on until only distinct clusters are left if nothing seems new.

    It also does if those are large and nothing speaks against it. Walks do not get round a large
    class, so the odds for joining its parts stay about even.
    """
    count, odds = first_stop(hierarchy, novelty, old), best_odds(hierarchy)
    distinct = hierarchy.stop(odds <= DISTINCT)
    if count <= distinct:
        return count
    if max(1, old) < distinct == hierarchy.stop(odds <= DOUBTFUL):
        sizes: list[int] = sorted(np.bincount(hierarchy.cut(distinct)).tolist())
        if sizes[(distinct - 1) // 2] >= LARGE_CLUSTER:
            return distinct
    if not novelty.trust:
        return count
    closed = log_odds("closed", closed_clues(hierarchy, novelty, old, count)) > CLOSED_ODDS
    return distinct if closed else count
