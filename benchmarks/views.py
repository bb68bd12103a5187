"""SimGCD's accuracy against the number of banked views. See docs/performance.md.

python -m benchmarks.views birds path/to/CUB_200_2011 --work /scratch/views
python -m benchmarks.views cars path/to/folder-per-class --work /scratch/views

Every run is kept under --work, so the command resumes, and seeds can run side by side.
"""

import argparse
import logging
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from startover.backbone.bank import DiskBank, resident_if_it_fits
from startover.backbone.features import extract
from startover.backbone.fill import fill, missing_views
from startover.backbone.frozen import FrozenBlocks
from startover.backbone.images import ImageFile
from startover.backbone.pretrained import export
from startover.backbone.views import Cropper
from startover.clustering.prototypes import classify
from startover.datasets.benchmarks import cub
from startover.datasets.split import labelled_half
from startover.devices import choose_device
from startover.evaluation.accuracy import accuracy
from startover.files import content_hash, digest, read_json, write_json
from startover.training.loop import train
from startover.training.network import load_network
from startover.training.objectives import simgcd


class Recipe(NamedTuple):
    backbone: str
    block_lr: float
    epochs: int
    entropy_weight: float


RECIPES = {
    "birds": Recipe("vit_base_patch16_224.dino", 0.1, 200, 2),
    "cars": Recipe("vit_small_patch16_224.dino", 0.01, 50, 1),
}


@dataclass(frozen=True)
class RandomCropper(Cropper):
    """Independent crops and flips, which the even spread is compared with."""

    def place(self, image: str, view: int) -> tuple[float, float, bool]:
        down, across, coin = np.random.default_rng([int(image, 16), view]).random(3)
        return down, across, coin < 0.5


CROPPERS = {"spread": Cropper, "random": RandomCropper}


class Photos(NamedTuple):
    files: list[ImageFile]
    truth: np.ndarray
    labels: np.ndarray


def photos(name: str, folder: Path, classes: int) -> Photos:
    """Classes taken at even intervals; every other one of them is old."""
    if name == "birds":
        paths = [Path(e.path) for e in cub.read(folder).entries if e.split != "validation"]
    else:
        paths = sorted(folder.glob("*/*.jpg"))
    names = sorted({path.parent.name for path in paths})
    names = names[:: len(names) // classes][:classes]
    old_first = names[::2] + names[1::2]
    paths = [path for path in paths if path.parent.name in names]
    truth = np.array([old_first.index(path.parent.name) for path in paths])
    labels = np.where(labelled_half(truth < len(names[::2])), truth, -1)
    return Photos([ImageFile(content_hash(p.read_bytes()), str(p)) for p in paths], truth, labels)


def measure(
    data: Photos, recipe: Recipe, backbone: Path, cropper: Cropper, views: int, seed: int
) -> dict[str, float | None]:
    device, bank = choose_device("auto"), backbone / type(cropper).__name__
    if missing := missing_views(bank, dict.fromkeys(data.files, views)):
        fill(bank, missing, FrozenBlocks(backbone / "vit.safetensors", cropper, device))
    source = resident_if_it_fits(DiskBank(bank, [f.hash for f in data.files], views, device))
    network, momentum = load_network(backbone / "model.safetensors", data.truth.max() + 1, seed)
    objective = partial(simgcd, entropy_weight=recipe.entropy_weight)
    schedule = {"epochs": recipe.epochs, "block_lr": recipe.block_lr, "seed": [seed]}
    list(train(network, momentum, source, data.labels, objective, **schedule))
    features = extract(network.block, source, len(data.files))
    clusters, _ = classify(features, network.prototypes.detach().cpu().numpy())
    hidden = data.labels < 0
    return accuracy(clusters[hidden], data.truth[hidden], data.truth[hidden] <= data.labels.max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=RECIPES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--classes", type=int, default=12)
    parser.add_argument("--size", type=int, default=96)
    parser.add_argument("--views", type=int, nargs="+", default=[2, 4, 8, 16, 32, 64])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--crops", choices=CROPPERS, nargs="+", default=["spread"])
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    recipe = RECIPES[options.name]
    data = photos(options.name, options.folder.resolve(), options.classes)
    backbone = options.work / f"{recipe.backbone}-{options.size}"
    if not (backbone / "model.safetensors").exists():
        export(recipe.backbone, options.size, backbone)
    runs = []
    for crops, views, seed in product(options.crops, options.views, options.seeds):
        run = {"crops": crops, "views": views, "seed": seed}
        kept = backbone / "runs" / f"{digest([run, recipe, [f.hash for f in data.files]])}.json"
        if not kept.exists():
            cropper = CROPPERS[crops](options.size, flip=True, upright=False)
            write_json(kept, run | measure(data, recipe, backbone, cropper, views, seed))
        runs.append(read_json(kept))
    table = pd.DataFrame(runs).groupby(["crops", "views"])[["all", "old", "new"]]
    print(f"{len(data.files)} images, {(data.labels < 0).sum()} of them unlabelled")
    print(table.agg(["mean", "std"]).round(1))


if __name__ == "__main__":
    main()
