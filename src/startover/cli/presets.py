"""The settings that `startover run` picks, and their cost. docs/photos.md has the reasons."""

import time
from typing import Any

import numpy as np
from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from startover.backbone import spec
from startover.bank.shards import view_bytes
from startover.runs.facts import Facts, backbone_of
from startover.tuning import PAPER

LIGHT = {"backbone": spec.LIGHT, "image_size": spec.LIGHT_SIZE, "views": 2, "int8": "auto"}
LIGHTEST = LIGHT | {"image_size": 112}
WITH_GPU: dict[str, Any] = {
    "backbone": "vit_base_patch14_dinov2.lvd142m",
    "image_size": 224,
    "views": 8,
}
OTHER_SIZE = 224  # for a backbone of the user's choice
MANY_IMAGES = 10_000
BLOCK_LR = 0.003
BASELINE_STEPS, LEAST_EPOCHS, MOST_EPOCHS = 400, 20, 200
# For the expected time, as measured on two cores.
STEP_SECONDS, IMAGE_SECONDS = 6, 0.001  # to run the workflow's short steps
INT8_GAIN = {False: 1.8, True: 4.2}  # by whether the CPU multiplies bytes itself
GROUPING, GROUPED_ROWS, ROUND_STEPS = 12_000, 10_000, 40  # operations for a pair of images
UNFOLDED = 200_000  # operations for a pixel, of a middling ConvNet
HEAD_WEIGHTS = 5.5e6


def choose(
    images: int, *, gpu: bool, free_bytes: int, backbone: str | None = None
) -> dict[str, Any]:
    chosen: dict[str, Any] = dict(WITH_GPU if gpu else LIGHT if images < MANY_IMAGES else LIGHTEST)
    if backbone and backbone != chosen["backbone"]:
        chosen |= {"backbone": backbone, "image_size": OTHER_SIZE}
    shape = spec.Backbone(
        WITH_GPU["backbone"] if gpu else spec.LIGHT, chosen["image_size"]
    ).traits()
    fitting = free_bytes // 2 // (images * view_bytes(shape))
    chosen["views"] = min(chosen["views"], max(2, fitting)) if fitting >= 2 or not gpu else "live"
    epochs = int(
        np.clip(BASELINE_STEPS // max(1, images // PAPER.batch_size), LEAST_EPOCHS, MOST_EPOCHS)
    )
    schedule = {"baseline_epochs": epochs, "retrain_epochs": epochs // 2, "rounds": 3}
    return (
        chosen
        | schedule
        | {"round_epochs": max(2, epochs // 10), "block_lr": BLOCK_LR, "seeds": [0]}
        | {"framing": "auto"}
    )


def operations_a_second() -> float:
    """Of this CPU, by a few matrix products."""
    matrix, seconds = np.ones((1024, 1024), np.float32), []
    for _ in range(6):
        started = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - started)
    return 2 * 1024**3 / float(np.median(seconds))


def model_bytes(facts: Facts) -> float:
    """Beside the bank: the backbone, the portable model, and what each training leaves."""
    block, settings = 12 * min(facts.traits.width, 1024) ** 2, facts.settings
    trained = 2 * (2 + settings.rounds) * (block + HEAD_WEIGHTS)
    if settings.method == "discover":
        trained = facts.discover_rounds * block
    return 4 * (2 * 13 * block + trained * len(settings.seeds))


def _effort(facts: Facts) -> tuple[float, float, int]:
    """Of one seed: the views that it trains on, the weights of its heads, and its groupings."""
    settings = facts.settings
    if settings.method == "discover":
        rounds, batch = facts.discover_rounds, min(facts.size, PAPER.batch_size)
        return rounds * 2 * max(ROUND_STEPS * batch, 2.5 * facts.size), 0, 2 + rounds
    epochs = settings.baseline_epochs + settings.retrain_epochs
    epochs += settings.rounds * settings.round_epochs // 3  # a round trains on fewer images
    return 2 * facts.size * epochs, HEAD_WEIGHTS, 1 + settings.rounds


def expected_seconds(facts: Facts, new_bytes: int, speed: float, first: bool) -> float:
    """Of a run whose bank lacks `new_bytes`, at `speed` operations a second.

    The `first` run of a folder also makes the first grouping, and its thumbnails.
    """
    (views, heads, groupings), seeds = _effort(facts), len(facts.settings.seeds)
    tokens, width = facts.traits
    per_view = 11 * tokens * (24 * width**2 + 4 * tokens * width) or UNFOLDED * facts.image_size**2
    if backbone_of(facts.settings).int8:
        per_view /= INT8_GAIN[bool(__cpu_features__.get("AVX512VNNI"))]
    training = seeds * views * (6 * (12 * width**2 + heads) + tokens * width**2 / 4)
    new = seeds * views if facts.views == "live" else new_bytes / max(1, view_bytes(facts.traits))
    grouping = (seeds * groupings + first) * facts.size * min(facts.size, GROUPED_ROWS) * GROUPING
    steps = STEP_SECONDS * (1 + first / 2) + IMAGE_SECONDS * (
        facts.size + first * min(facts.size, 5000)
    )
    # A network is slower than one product.
    return (1.5 * (per_view * new + training) + grouping) / speed + steps
