"""The benchmarks' lists in their official formats, with the real classes in their real order.

A split depends on nothing else, so the images' and the classes' names are made up.
"""

import json
from pathlib import Path

import numpy as np
from scipy.io import savemat

ORDERS = json.loads((Path(__file__).parent / "data/class-orders.json").read_text())


def classes(name, split):
    """Counted from 1. The file holds each class with the length of its run."""
    runs = (run.partition("x") for run in ORDERS[name][split].split())
    return [int(number) for number, _, length in runs for _ in range(int(length or 1))]


def lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))


def write(folder):
    birds = [(kind, flag) for flag, s in ((1, "train"), (0, "test")) for kind in classes("cub", s)]
    lines(folder / "cub/images.txt", ((n, f"{n}.jpg") for n, _ in enumerate(birds, 1)))
    lines(folder / "cub/image_class_labels.txt", enumerate((kind for kind, _ in birds), 1))
    lines(folder / "cub/train_test_split.txt", enumerate((flag for _, flag in birds), 1))
    lines(folder / "cub/classes.txt", ((n, f"{n:03}.bird") for n in range(1, 201)))
    for split, name in ("train", "trainval"), ("test", "test"):
        planes = enumerate(classes("aircraft", split))
        rows = ((f"{split}{n}", f"Model {kind:03}") for n, kind in planes)
        lines(folder / f"aircraft/data/images_variant_{name}.txt", rows)
        rows = (
            (f"pet{kind}_{split}{n}", kind, 1, 1) for n, kind in enumerate(classes("pets", split))
        )
        lines(folder / f"pets/annotations/{name}.txt", rows)
    (devkit := folder / "scars/devkit").mkdir(parents=True)
    savemat(
        devkit / "cars_meta.mat", {"class_names": np.array([f"car {n}" for n in range(196)], "O")}
    )
    for split, name in ("train", "train_annos"), ("test", "test_annos_withlabels"):
        rows = [(kind, f"{n:05}.jpg") for n, kind in enumerate(classes("scars", split), 1)]
        annotations = np.array(rows, [("class", "u1"), ("fname", "O")])
        savemat(devkit / f"cars_{name}.mat", {"annotations": annotations})
    return folder
