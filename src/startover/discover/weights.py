"""The weights of four logistic regressions. `python -m benchmarks.yardstick fit` writes them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

FILE = Path(__file__).with_suffix(".json")
WEIGHTS: dict[str, dict[str, float]] = json.loads(FILE.read_text("utf-8"))

Clues = Mapping[str, Any]  # by name, numbers or arrays of one length


def log_odds(regression: str, clues: Clues) -> np.ndarray:
    return np.asarray(sum(WEIGHTS[regression][name] * clue for name, clue in clues.items()))
