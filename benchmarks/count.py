"""How far `classes: auto` lies from the true number, beside GCD's own estimate.

python -m benchmarks.count FOLDER [FOLDER ...] --work DIR

Each FOLDER has a subfolder per class, at any depth, or is in CUB's layout.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize_scalar

from startover.backbone.folded import load_block
from startover.backbone.frozen import FrozenBlocks
from startover.backbone.pretrained import export
from startover.backbone.views import Cropper
from startover.clustering.count import estimate_count
from startover.clustering.kmeans import kmeans
from startover.clustering.matching import matched
from startover.datasets.benchmarks import cub
from startover.datasets.split import labelled_half
from startover.io.files import content_hash
from startover.io.images import ImageFile
from startover.runtime.devices import choose_device

BACKBONE, SIZE = "vit_small_patch16_224.dino", 224


def photos(folder: Path) -> list[Path]:
    if (folder / "images.txt").exists():
        return [Path(e.path) for e in cub.read(folder).entries if e.split != "validation"]
    return sorted(folder.rglob("*.jpg"))


@torch.no_grad()
def features_of(paths: list[Path], work: Path, name: str) -> np.ndarray:
    """The pretrained features, kept in `work` for the next run."""
    if not (saved := work / f"{name}.npy").exists():
        export(BACKBONE, SIZE, work)
        device = choose_device("auto")
        frozen = FrozenBlocks(work / "vit.safetensors", Cropper(SIZE, True, True), device)
        block = load_block(work / "model.safetensors").to(device)
        files = (ImageFile(content_hash(path.read_bytes()), str(path)) for path in paths)
        rows = torch.cat([block(tokens) for tokens in frozen.encode((f, [0]) for f in files)])
        np.save(saved, torch.nn.functional.normalize(rows).cpu().numpy())
    return np.load(saved)


def hide(classes: np.ndarray, seed: int) -> np.ndarray:
    """Labels for half the images of a random half of the classes, and -1 for the rest."""
    old = np.random.default_rng(seed).permutation(classes.max() + 1)[: (classes.max() + 1) // 2]
    shown, labels = labelled_half(np.isin(classes, old)), np.full(len(classes), -1)
    labels[shown] = np.unique(classes[shown], return_inverse=True)[1]
    return labels


def gcd_estimate(features: np.ndarray, labels: np.ndarray) -> int:
    """Brent's search for the k at which k-means is most accurate on the labelled images."""

    @cache
    def error(count: int) -> float:
        clusters = kmeans(features, count, 0, restarts=1).clusters
        return -matched(clusters[labels >= 0], labels[labels >= 0]).mean()

    bounds = (labels.max() + 1, min(1000, len(labels)))
    return int(minimize_scalar(lambda k: error(int(k)), bounds=bounds, method="bounded").x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--splits", type=int, nargs="*", default=[10, 11, 12])
    options = parser.parse_args()
    for folder in options.folders:
        paths = photos(folder)
        classes = np.unique([str(path.parent) for path in paths], return_inverse=True)[1]
        features = features_of(paths, options.work, folder.name)
        splits = [hide(classes, seed) for seed in options.splits]
        ours = [estimate_count(features, labels).classes for labels in splits]
        theirs = [gcd_estimate(features, labels) for labels in splits]
        print(
            f"{folder.name}: {classes.max() + 1} classes; ours {ours}, GCD's {theirs}", flush=True
        )


if __name__ == "__main__":
    main()
