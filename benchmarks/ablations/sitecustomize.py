"""`discover` with one part changed. Python loads this into every step of benchmarks.accuracy."""

import os
from typing import Any
from unittest.mock import patch

import numpy as np

from startover.clustering.spectral import neighbour_graph
from startover.clustering.whitening import Whitening
from startover.stages.adapt import schedule
from startover.training.job import Training

GROUPING, ADAPT = "startover.clustering.grouping", "startover.stages.adapt"
RELATIVE = "startover.training.network.Adapter.steps_relatively"
ABLATIONS: dict[str, dict[str, Any]] = {
    "no-whitening": {
        f"{GROUPING}.fit_whitening": lambda features, _: Whitening(
            features.mean(axis=0), np.eye(features.shape[1], dtype=np.float32)
        )
    },
    "no-graph": {
        f"{GROUPING}.embed": lambda graph, *_: graph.points,
        f"{GROUPING}.neighbour_graph": lambda points, k: _graph_with(points, k),
    },
    "no-averaging": {"startover.runs.facts.AVERAGED_VIEWS": 1},
    "no-selection": {f"{ADAPT}.surest": lambda predictions, _: predictions},
    "no-pseudo-labels": {f"{ADAPT}.surest": lambda predictions, _: predictions[:0]},
    "random-prototypes": {f"{ADAPT}.Training": lambda *given, prototypes: Training(*given)},
    "plain-sgd-0.01": {RELATIVE: False, f"{ADAPT}.RATE": 0.01},
    "plain-sgd-0.04": {RELATIVE: False, f"{ADAPT}.RATE": 0.04},
    "fourfold-rate": {f"{ADAPT}.RATE": 0.008},
    "fourfold-steps": {f"{ADAPT}.schedule": lambda images: _longer(*schedule(images))},
}


def _graph_with(points: np.ndarray, k: int) -> Any:
    graph = neighbour_graph(points, k)
    graph.points = points
    return graph


def _longer(epochs: int, rate: float) -> tuple[int, float]:
    """As a larger dataset would get."""
    return 4 * epochs, rate / 2


if os.environ["STARTOVER_ABLATION"] not in ABLATIONS:
    raise SystemExit(f"Choose an ablation from: {', '.join(ABLATIONS)}")
for target, replacement in ABLATIONS[os.environ["STARTOVER_ABLATION"]].items():
    patch(target, replacement).start()
