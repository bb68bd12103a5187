"""Generous estimates of what a step asks a cluster for."""

import math

from startover.plan.data import VIEWS_PER_BANK_JOB, Data

NETWORK_STAGES = {"bank", "baseline", "features", "round", "retrain"}
LARGE_SEARCH_IMAGES = 20_000  # one core searches fewer in seconds
THREADS = 8
# Views a minute of ViT-B/16 at 224 pixels, on a slow device: (frozen blocks, training step).
SPEEDS = {"cpu": (120, 30_000), "gpu": (12_000, 300_000)}


def _heavy(stage: str, data: Data) -> bool:
    return stage in NETWORK_STAGES or (stage == "score" and data.size >= LARGE_SEARCH_IMAGES)


def threads(stage: str, data: Data) -> int:
    return THREADS if _heavy(stage, data) else 1


def gpus(stage: str, data: Data) -> int:
    return int(_heavy(stage, data) and data.settings.device != "cpu")


def memory_mb(stage: str, data: Data) -> int:
    """Libraries and a network, then a few copies of the features. The bank is not held."""
    return (6000 if stage in NETWORK_STAGES else 2000) + data.size // 50


def minutes(stage: str, data: Data) -> int:
    settings = data.settings
    frozen, banked = SPEEDS["gpu" if gpus(stage, data) else "cpu"]
    views = {
        "baseline": 2 * data.size * settings.baseline_epochs,
        "round": 2 * data.size * settings.round_epochs,
        "retrain": 2 * data.size * settings.retrain_epochs,
    }.get(stage, data.size)
    if stage == "bank" and settings.views != "live":
        views = min(data.size * settings.views, VIEWS_PER_BANK_JOB)
    from_pixels = stage == "bank" or (stage in NETWORK_STAGES and settings.views == "live")
    scale = max(1, (settings.image_size / 224) ** 2)
    return 10 + math.ceil(scale * views / (frozen if from_pixels else banked))
