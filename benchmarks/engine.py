"""Timing the parts of the engine, for the speed benchmark and the GPU check."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from startover.bank.fill import fill
from startover.bank.frozen import FrozenBlocks
from startover.bank.views import Source
from startover.io.images import ImageFile
from startover.training.loop import train
from startover.training.network import load_network
from startover.training.objectives import simgcd
from startover.training.schedule import steps_per_epoch


def folded_steps(
    backbone: Path, source: Source, labels: np.ndarray, classes: int
) -> Iterator[float]:
    """Train SimGCD as the pipeline does, yielding each epoch's seconds per step."""
    network, momentum = load_network(backbone / "model.safetensors", classes, seed=0)
    objective = partial(simgcd, entropy_weight=1)
    epochs = train(network, momentum, source, labels, objective, epochs=200, block_lr=0.1, seed=[0])
    next(epochs)  # warms up
    while True:
        started = time.perf_counter()
        next(epochs)
        yield (time.perf_counter() - started) / steps_per_epoch(len(labels))


def banking_speed(
    bank: Path, frozen: FrozenBlocks, files: Sequence[ImageFile], views: int
) -> float:
    """Views a second from image files into shards on disk."""
    started = time.perf_counter()
    fill(bank, {file: list(range(views)) for file in files}, frozen)
    return len(files) * views / (time.perf_counter() - started)
