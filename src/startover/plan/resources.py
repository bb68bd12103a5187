"""Generous estimates of what a step asks a cluster for."""

import math

from startover.plan.data import Data
from startover.plan.step import TRAININGS

NETWORK_STAGES = TRAININGS | {"bank", "features"}
GPU_STAGES = NETWORK_STAGES | {"score", "time_search"}
THREADS, LIGHT_THREADS = 8, {"images": 4, "features": 4, "report": 4}
# Views a minute of ViT-B/16 at 224 pixels, on a slow device: (frozen blocks, training step).
SPEEDS = {"cpu": (120, 20_000), "gpu": (12_000, 300_000)}
# Images a minute, for all that does not run the network.
IMAGES_PER_MINUTE = {"cluster": 2_000, "count": 2_000, "group": 2_000, "images": 5_000}
PAIRS_PER_MINUTE = {"cpu": 2e9, "gpu": 5e10}


def _processes(stage: str, data: Data) -> int:
    return data.processes if stage in TRAININGS - {"adapt"} else 1


def threads(stage: str, data: Data) -> int:
    if not data.queues(stage):
        return LIGHT_THREADS.get(stage, 1)
    return THREADS * _processes(stage, data)


def gpus(stage: str, data: Data) -> int:
    """Whatever `device` says: that decides only whether a job uses what it is given."""
    if stage in TRAININGS:
        return _processes(stage, data)
    return int(stage in GPU_STAGES and data.queues(stage))


def memory_mb(stage: str, data: Data) -> int:
    """Libraries and a network in each process, then a few copies of the features. No bank."""
    if stage in TRAININGS:
        features = data.size // (50 if stage == "adapt" else 100)
        asked, on_cpu = data.settings.window_gb, data.settings.device == "cpu"
        window = round(1000 * asked) if on_cpu and asked != "auto" else 0
        return _processes(stage, data) * (6000 + window + data.size // 500) + features
    return (6000 if stage in NETWORK_STAGES else 2000) + data.size // 50


def minutes(stage: str, data: Data) -> int:
    """Of the configured settings; a job that needs longer is retried, and goes on where it was."""
    settings = data.settings
    device = "cpu" if settings.device == "cpu" or not gpus(stage, data) else "gpu"
    if stage in ("score", "time_search"):
        return 10 + math.ceil(data.size**2 / PAIRS_PER_MINUTE[device])
    if stage not in NETWORK_STAGES:
        return 10 + data.size // IMAGES_PER_MINUTE.get(stage, 50_000)
    epochs = {
        "baseline": settings.baseline_epochs,
        "round": settings.round_epochs,
        "retrain": settings.retrain_epochs,
        "adapt": 8,  # five, and the features
    }
    views = 2 * data.size * epochs.get(stage, 2) / _processes(stage, data)
    if stage == "bank":
        views = data.size * int(data.views) / len(data.bank_parts)
    frozen, banked = SPEEDS[device]
    scale = max(1, (settings.image_size / 224) ** 2)
    speed = frozen if stage == "bank" or data.views == "live" else banked
    return 10 + math.ceil(scale * views / speed)
