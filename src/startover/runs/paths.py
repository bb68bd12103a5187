"""The folders under results/."""

import os

RESULTS = "results"
BACKBONES, BANKS, PAPER, TABLES = (
    f"{RESULTS}/{name}" for name in ("_backbones", "_banks", "_paper", "_tables")
)
STEPS = "_steps"  # in a dataset's folder: the files of all settings, side by side
ALL_SEEDS = "all-seeds"  # beside the folders of the single seeds
CACHE = ".snakemake/startover"  # of the images' hashes; losing it costs only time
PIXELS = f"{CACHE}/pixels"  # large photos reduced, and thumbnails
LOG_LOCK = ".snakemake/log.lock"  # held to add to a folder's log, and to take a group's number


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def backbone_folder(backbone: str, image_size: int) -> str:
    return f"{BACKBONES}/{backbone}-{image_size}"


def cluster_memory(dataset: str) -> str:
    """Which number each cluster had. Only a folder of `startover run` has this file."""
    return f"{RESULTS}/{dataset}/cluster-numbers.json"
