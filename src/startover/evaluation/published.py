"""The figures that Peng et al. (IJCAI 2024) report, and the settings that they report them for."""

from collections.abc import Collection, Mapping
from typing import Any

from startover.datasets.benchmarks.catalogue import BENCHMARKS
from startover.tuning import PAPER

SETTINGS = {
    "backbone": "vit_base_patch16_224.dino",
    "image_size": 224,
    "block_lr": 0.1,
    "flip": True,
    "baseline_epochs": 200,
    "gamma": "auto",
    "rounds": 6,
    "round_epochs": 20,
    "retrain_epochs": 100,
    "strategy": "neighbours",
    "round_loss": "both",
    "weights": None,
    "int8": False,
    **PAPER._asdict(),
}
# Neighbours, SimGCD's entropy weight, and processes.
RECIPES = {
    "cifar100": (200, 4, 1),
    "imagenet_100": (200, 1, 1),
    "imagenet_1k": (200, 1, 8),
    "cub": (15, 2, 1),
    "scars": (15, 1, 1),
    "aircraft": (15, 1, 1),
    "pets": (15, 1, 1),  # no weight is published; 1 is SimGCD's usual one
}
QUOTED = {"RS+", "UNO+", "ORCA", "DCCL", "GPC", "XCon"}  # methods that the paper did not run

Figures = dict[str, dict[str, tuple[float, ...]]]  # row, benchmark: the values of COLUMNS
COLUMNS = ("all", "old", "new", "clean", "selected")

# fmt: off
_SIX = ("cifar100", "imagenet_100", "cub", "scars", "aircraft", "pets")
_TABLE_1: dict[str, list[tuple[float, ...]]] = {
    "kmeans":     [(52.0, 52.2, 50.8), (72.7, 75.5, 71.3), (34.3, 38.9, 32.1),
                   (12.8, 10.6, 13.8), (16.0, 14.4, 16.8), (77.1, 70.1, 80.7)],
    "gcd":        [(73.0, 76.2, 66.5), (74.1, 89.8, 66.3), (51.3, 56.6, 48.7),
                   (39.0, 57.6, 29.9), (45.0, 41.1, 46.9), (80.2, 85.1, 77.6)],
    "gcd_all":    [(72.5, 78.6, 60.1), (72.8, 86.1, 66.2), (49.0, 51.9, 47.6),
                   (39.3, 56.0, 31.3), (44.0, 44.5, 43.8), (81.2, 78.3, 82.7)],
    "gcd_sel":    [(74.2, 76.7, 69.0), (75.0, 85.4, 69.9), (52.3, 55.9, 50.6),
                   (41.4, 58.6, 33.1), (45.4, 50.3, 42.9), (83.9, 82.8, 84.4)],
    "simgcd":     [(80.1, 81.2, 77.8), (83.0, 93.1, 77.9), (60.3, 65.6, 57.7),
                   (53.8, 71.9, 45.0), (54.2, 59.1, 51.8), (88.8, 82.4, 92.1)],
    "simgcd_sel": [(80.7, 81.4, 79.1), (85.4, 92.8, 81.7), (65.1, 66.2, 64.5),
                   (55.8, 72.2, 47.9), (54.7, 58.4, 52.8), (92.2, 88.0, 94.4)],
    "RS+":        [(58.2, 77.6, 19.3), (37.1, 61.6, 24.8), (33.3, 51.6, 24.2),
                   (28.3, 61.8, 12.1), (26.9, 36.4, 22.2), ()],
    "UNO+":       [(69.5, 80.6, 47.2), (70.3, 95.0, 57.9), (35.1, 49.0, 28.1),
                   (35.5, 70.5, 18.6), (40.3, 56.4, 32.2), ()],
    "ORCA":       [(69.0, 77.4, 52.0), (73.5, 92.6, 63.9), (35.3, 45.6, 30.2),
                   (23.5, 50.1, 10.7), (22.0, 31.8, 17.1), ()],
    "DCCL":       [(75.3, 76.8, 70.2), (80.5, 90.5, 76.2), (63.5, 60.8, 64.9),
                   (43.1, 55.7, 36.2), (), (88.1, 88.2, 88.0)],
    "GPC":        [(77.9, 85.0, 63.0), (76.9, 94.3, 71.0), (55.4, 58.2, 53.1),
                   (42.8, 59.2, 32.8), (46.3, 42.5, 47.9), ()],
}
# fmt: on
FIGURES: dict[str, Figures] = {
    "table1": {
        row: {name: found for name, found in zip(_SIX, figures, strict=True) if found}
        for row, figures in _TABLE_1.items()
    },
    "table2": {
        "gcd": {"imagenet_1k": (52.5, 72.5, 42.2)},
        "simgcd": {"imagenet_1k": (57.1, 77.3, 46.9)},
        "simgcd_sel": {"imagenet_1k": (58.3, 77.3, 48.7)},
    },
    "table3": {
        "none": {"cifar100": (80.1, 81.2, 77.8), "cub": (60.3, 65.6, 57.7)},
        "random": {"cifar100": (80.5, 81.0, 79.4), "cub": (61.3, 63.6, 60.1)},
        "unconstrained": {"cifar100": (80.5, 81.0, 79.6), "cub": (61.5, 61.6, 61.5)},
        "neighbours": {"cifar100": (80.7, 81.4, 79.1), "cub": (65.1, 66.2, 64.5)},
    },
    "table4": {
        "K = 5": {"cub": (62.5, 63.7, 61.9)},
        "K = 10": {"cub": (64.4, 67.0, 63.1)},
        "K = 15": {"cub": (65.1, 66.2, 64.5)},
        "K = 20": {"cub": (65.0, 65.6, 64.7)},
        "K = 30": {"cub": (61.8, 62.6, 61.4)},
        "K = 50": {"cifar100": (80.6, 81.2, 79.6)},
        "K = 100": {"cifar100": (80.8, 81.4, 79.4)},
        "K = 200": {"cifar100": (80.7, 81.4, 79.1)},
        "K = 250": {"cifar100": (80.7, 81.7, 78.8)},
        "K = 500": {"cifar100": (80.7, 81.7, 78.8)},
    },
    "table5": {
        "supcon": {"cifar100": (79.7, 83.4, 72.5, 990, 1000), "cub": (61.7, 64.5, 60.4, 478, 598)},
        "ce": {"cifar100": (80.4, 82.8, 74.5, 990, 1000), "cub": (62.7, 66.9, 60.6, 812, 1093)},
        "both": {"cifar100": (80.7, 81.4, 79.1, 4326, 5000), "cub": (65.1, 66.2, 64.5, 1015, 1386)},
    },
    "table6": {
        "simgcd": {"cub": (61.5, 66.4, 59.1), "pets": (82.8, 87.3, 80.5)},
        "simgcd_sel": {"cub": (65.5, 69.8, 63.3), "pets": (85.4, 87.3, 84.5)},
        "XCon": {"cub": (51.0, 57.8, 47.6), "pets": (82.1, 81.7, 82.4)},
    },
    # Seconds. Our copy of the paper has lost two decimal points; they are put where the times
    # grow with the square of the number of images.
    "table7": {
        "search": {
            **{"cifar100": (0.54,), "imagenet_100": (1.67,), "cub": (0.057,), "scars": (0.063,)},
            **{"aircraft": (0.07,), "pets": (0.044,), "imagenet_1k": (158.1,)},
        }
    },
    "figure2": {"best validated": {"cub": (65.1, 66.2, 64.5)}},
}
REMARKS = {
    "table6": "The paper takes 231 classes for CUB and 34 for Oxford-Pet, by GCD's estimate.",
    "table7": "The paper's times are of faiss on a GPU. Ours include ranking the candidates again.",
    "figure2": "On CUB the paper's accuracy is best for the second selection, which it chooses.",
}


def same_settings(benchmark: str | None, used: Mapping[str, Any], varied: Collection[str]) -> bool:
    """Whether a run is the paper's, apart from what its table varies, the seeds and the views."""
    if benchmark not in RECIPES:
        return False
    recipe = zip(("neighbours", "entropy_weight", "processes"), RECIPES[benchmark], strict=True)
    paper = SETTINGS | dict(recipe) | {"classes": BENCHMARKS[benchmark].sizes.classes}
    return all(used[key] == value for key, value in paper.items() if key in used.keys() - varied)
