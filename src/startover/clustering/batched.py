"""k-means on a training's own device, with all restarts side by side.

GCD clusters its validation images after every epoch. With scikit-learn that takes many times
longer than the epoch does on a GPU.
"""

import math

import numpy as np
import torch
from torch.nn.functional import one_hot

RESTARTS, ITERATIONS = 10, 300


def batched_kmeans(features: torch.Tensor, count: int, seed: int) -> np.ndarray:
    """The clusters of (N, D) features, from the restart of least inertia."""
    centres = features[_seed_rows(features, count, seed)]  # (R, K, D)
    clusters = None
    for _ in range(ITERATIONS):
        costs, nearest = (centres.square().sum(2)[:, None] - 2 * features @ centres.mT).min(2)
        if clusters is not None and torch.equal(nearest, clusters):
            break
        clusters, members = nearest, one_hot(nearest, count).mT.to(features.dtype)
        sizes = members.sum(2, keepdim=True)
        centres = torch.where(sizes > 0, members @ features / sizes, centres)
    return nearest[costs.sum(1).argmin()].cpu().numpy()


def _seed_rows(features: torch.Tensor, count: int, seed: int) -> torch.Tensor:
    """(R, K) rows by greedy k-means++, which takes the best of a few draws each time."""
    shape = (count, RESTARTS, 2 + int(math.log(count)))
    draws = torch.from_numpy(np.random.default_rng(seed).random(shape)).to(features)
    lengths, restarts = features.square().sum(1), torch.arange(RESTARTS, device=features.device)
    distances, chosen = features.new_ones((RESTARTS, len(features))), []
    for number, drawn in enumerate(draws):
        shares = distances.cumsum(1)
        rows = torch.searchsorted(shares, drawn * shares[:, -1:]).clamp_(max=len(features) - 1)
        fresh = (lengths[rows, None] - 2 * features[rows] @ features.T + lengths).clamp_(min=0)
        fresh = torch.minimum(fresh, distances[:, None]) if number else fresh
        best = fresh.sum(2).argmin(1)
        distances = fresh[restarts, best]
        chosen.append(rows[restarts, best])
    return torch.stack(chosen, 1)
