"""What changes from step to step: the batches, the learning rate and the teacher's temperature."""

import math
from collections.abc import Iterator
from itertools import groupby, repeat

import numpy as np

from startover.bank.rotation import Rotation
from startover.bank.views import Request
from startover.tuning import PAPER, Tuning

FINAL_RATE_SHARE = 1e-3
TEACHER_EPOCHS = 30


def rate_share(epoch: int, epochs: int) -> float:
    """The share of the initial learning rate: a cosine from 1 towards a thousandth."""
    return FINAL_RATE_SHARE + (1 - FINAL_RATE_SHARE) * (1 + math.cos(math.pi * epoch / epochs)) / 2


def teacher_temperature(epoch: int, epochs: int, tuning: Tuning = PAPER) -> float:
    """Falls linearly over 30 epochs, or over all of a shorter run."""
    last = max(1, min(TEACHER_EPOCHS, epochs) - 1)
    start, end = tuning.teacher_start_temperature, tuning.teacher_temperature
    return start + (end - start) * min(epoch, last) / last


def steps_per_epoch(images: int, processes: int = 1, batch_size: int = PAPER.batch_size) -> int:
    return max(1, images // (batch_size * processes))


def batches(
    labels: np.ndarray,
    rotation: Rotation,
    epochs: int,
    seed: list[int],
    done: int = 0,
    processes: int = 1,
    batch_size: int = PAPER.batch_size,
) -> Iterator[Request]:
    """Images drawn with replacement, half of them labelled, and two different views of each.

    They are drawn from what the rotation holds at that step. An epoch depends on no other, so
    the first `done` can be left out. Each step has a batch for each process.
    """
    steps, size = steps_per_epoch(len(labels), processes, batch_size), min(batch_size, len(labels))
    for epoch in range(done, epochs):
        rng = np.random.default_rng([*seed, epoch])
        shares = (epoch + np.arange(steps) / steps) / epochs
        for position, stay in groupby(map(rotation.position, shares)):
            earliest, counts = rotation.held(position)
            labelled, unlabelled = (counts > 0) & (labels >= 0), (counts > 0) & (labels < 0)
            weights = labelled / labelled.sum().clip(1) + unlabelled / unlabelled.sum().clip(1)
            shape = (processes * len(list(stay)), size)
            images = rng.choice(len(labels), shape, p=weights / weights.sum())
            first = rng.integers(counts[images])
            second = (first + rng.integers(1, counts[images])) % counts[images]
            both = np.hstack([images, images])
            views = (earliest[both] + np.hstack([first, second])) % rotation.views
            yield from map(Request, both, views, repeat(position))
