"""The settings that `startover run` picks, and their cost. docs/photos.md has the reasons."""

import time
from typing import Any

import numpy as np

from startover.backbone.shards import view_bytes
from startover.runs.disk import view_shape
from startover.runs.facts import Facts

LIGHT = {"backbone": "vit_small_patch14_dinov2.lvd142m", "image_size": 168, "views": 2}
LIGHTEST = LIGHT | {"image_size": 112}
WITH_GPU = {"backbone": "vit_base_patch14_dinov2.lvd142m", "image_size": 224, "views": 8}
MANY_IMAGES = 10_000
BLOCK_LR = 0.003
BASELINE_STEPS, LEAST_EPOCHS, MOST_EPOCHS = 400, 20, 200
BATCH = 128
STEP_SECONDS = 2.5  # to start one step of the workflow
HEAD_WEIGHTS = 5.5e6


def choose(images: int, *, gpu: bool, free_bytes: int) -> dict[str, Any]:
    chosen: dict[str, Any] = dict(WITH_GPU if gpu else LIGHT if images < MANY_IMAGES else LIGHTEST)
    shape = view_shape(chosen["backbone"], chosen["image_size"])
    assert shape
    fitting = free_bytes // 2 // (images * view_bytes(shape))
    chosen["views"] = min(chosen["views"], max(2, fitting)) if fitting >= 2 or not gpu else "live"
    epochs = int(np.clip(BASELINE_STEPS // max(1, images // BATCH), LEAST_EPOCHS, MOST_EPOCHS))
    schedule = {"baseline_epochs": epochs, "retrain_epochs": epochs // 2, "rounds": 3}
    return (
        chosen
        | schedule
        | {"round_epochs": max(2, epochs // 10), "block_lr": BLOCK_LR, "seeds": [0]}
    )


def operations_a_second() -> float:
    """Of this CPU, by a few matrix products."""
    matrix, seconds = np.ones((1024, 1024), np.float32), []
    for _ in range(6):
        started = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - started)
    return 2 * 1024**3 / float(np.median(seconds))


def _shape(facts: Facts) -> tuple[int, int]:
    return view_shape(facts.settings.backbone, facts.settings.image_size) or (197, 768)


def model_bytes(facts: Facts) -> float:
    """Beside the bank: the ViT, the portable model, and what each training leaves."""
    block, settings = 12 * _shape(facts)[1] ** 2, facts.settings
    trained = 2 * (2 + settings.rounds) * (block + HEAD_WEIGHTS)
    if settings.method == "discover":
        trained = settings.discover_rounds * block
    return 4 * (2 * 13 * block + trained * len(settings.seeds))


def _effort(facts: Facts) -> tuple[float, float, int]:
    """Of one seed: the views that it trains on, the weights of its heads, and its steps."""
    settings = facts.settings
    if settings.method == "discover":
        rounds = settings.discover_rounds
        return rounds * 2 * max(60 * BATCH, 5 * facts.size), 0, 2 + rounds
    epochs = settings.baseline_epochs + settings.retrain_epochs
    epochs += settings.rounds * settings.round_epochs // 3  # a round trains on fewer images
    return 2 * facts.size * epochs, HEAD_WEIGHTS, 8 + 4 * settings.rounds


def expected_seconds(facts: Facts, new_bytes: int, speed: float) -> float:
    """Of a run whose bank lacks `new_bytes`, at `speed` operations a second."""
    tokens, width = shape = _shape(facts)
    (views, heads, steps), seeds = _effort(facts), len(facts.settings.seeds)
    per_view = 11 * tokens * (24 * width**2 + 4 * tokens * width)
    training = seeds * views * (6 * (12 * width**2 + heads) + tokens * width**2 / 4)
    frozen = per_view * (seeds * views if facts.views == "live" else new_bytes / view_bytes(shape))
    # A network is slower than one product.
    return 1.5 * (frozen + training) / speed + STEP_SECONDS * (12 + seeds * steps)
