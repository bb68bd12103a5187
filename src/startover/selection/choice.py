"""How many images each new cluster gives (omega), and which ones."""

import math

import numpy as np

ROUNDING = 1e-9  # so that a quantile of 6.999... that is 7 on paper counts as 7


def agreement_counts(clusters: np.ndarray, corrected: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The paper's m_c: for each cluster in `new`, its members whose neighbours vote for it."""
    return np.bincount(clusters[clusters == corrected], minlength=new.max() + 1)[new]


def omega_for(counts: np.ndarray, gamma: float, cap: int) -> int:
    """The gamma-quantile of the counts, rounded down and at most `cap`. It can be 0."""
    return min(cap, math.floor(np.quantile(counts, gamma) + ROUNDING))


def automatic_gamma(counts: np.ndarray, cap: int) -> tuple[float, int]:
    """The smallest gamma whose omega is closest to half the cap, and that omega.

    If even gamma = 0 overshoots, omega is half the cap all the same.
    """
    ordered = np.sort(counts)
    omega = min(cap // 2, int(ordered[-1]))
    above = int(np.searchsorted(ordered, omega))
    if above == 0:
        return 0.0, omega
    low, high = ordered[above - 1 : above + 1]
    return float((above - 1 + (omega - low) / (high - low)) / (len(ordered) - 1)), omega


def settle_omega(counts: np.ndarray, gamma: float | str, cap: int) -> tuple[float, int]:
    """The quantile, with `auto` worked out, and its omega."""
    if gamma == "auto":
        return automatic_gamma(counts, cap)
    return float(gamma), omega_for(counts, float(gamma), cap)


def first_of_each(clusters: np.ndarray, order: np.ndarray, omega: int | np.ndarray) -> np.ndarray:
    """Of the rows in `order`, the first `omega` or `omega[cluster]` of each cluster in turn."""
    grouped = order[np.argsort(clusters[order], kind="stable")]
    rank = np.arange(len(grouped)) - np.searchsorted(clusters[grouped], clusters[grouped])
    return grouped[rank < (omega[clusters[grouped]] if isinstance(omega, np.ndarray) else omega)]


def select(
    clusters: np.ndarray, score: np.ndarray, support: np.ndarray, new: np.ndarray, omega: int
) -> np.ndarray:
    """The rows of the `omega` lowest scores in each cluster of `new`, or of all its members.

    Ties go to the larger support, then to the lower row.
    """
    order = np.lexsort((-support, score))
    return first_of_each(clusters, order[np.isin(clusters[order], new)], omega)


def random_like(clusters: np.ndarray, selected: np.ndarray, seed: int) -> np.ndarray:
    """Random rows: as many of each cluster as it has among the clusters `selected`."""
    quotas = np.bincount(selected, minlength=clusters.max() + 1)
    return first_of_each(clusters, np.random.default_rng(seed).permutation(len(clusters)), quotas)
