"""Generous estimates of how long the network takes, for the time that a job asks a cluster for."""

from startover.runs.facts import Facts

# Views a minute of ViT-B/16 at 224 pixels, on a slow device.
FROZEN_SPEED = {"cpu": 120, "gpu": 12_000}
TRAINING_SPEED = {"cpu": 20_000, "gpu": 300_000}
PAIRS_PER_MINUTE = {"cpu": 2e9, "gpu": 5e10}


def _minutes(facts: Facts, views: float, speeds: dict[str, int]) -> float:
    scale = max(1, (facts.image_size / 224) ** 2)
    return scale * views / speeds["cpu" if facts.device == "cpu" else "gpu"]


def bank_minutes(facts: Facts) -> float:
    """Of the longest job."""
    views = facts.size * max(1, facts.views - 1) / max(1, facts.bank_jobs("other"))
    return _minutes(facts, views, FROZEN_SPEED)


def network_minutes(facts: Facts, epochs: float) -> float:
    """Of so many passes over two views of every image."""
    speeds = TRAINING_SPEED if facts.banked else FROZEN_SPEED
    return _minutes(facts, 2 * facts.size * epochs, speeds)


def training_minutes(facts: Facts, epochs: float) -> float:
    return network_minutes(facts, epochs) / facts.processes


def round_minutes(facts: Facts) -> float:
    return training_minutes(facts, facts.round_epochs + 1)


def adapting_minutes(facts: Facts) -> float:
    return network_minutes(facts, 8) + facts.size / 2000


def search_minutes(facts: Facts) -> float:
    return facts.size**2 / PAIRS_PER_MINUTE["cpu" if facts.device == "cpu" else "gpu"]


def features_megabytes(facts: Facts) -> float:
    """Libraries, and a few copies of the features."""
    return 2000 + facts.size / 50


def network_megabytes(facts: Facts) -> float:
    return 4000 + features_megabytes(facts)


def training_megabytes(facts: Facts) -> int:
    """Libraries, a network and a CPU's window in each process, and a few copies of the features."""
    window = facts.window_gb if facts.device == "cpu" and facts.window_gb != "auto" else 0
    return facts.processes * (6000 + round(1000 * window) + facts.size // 500) + facts.size // 100
