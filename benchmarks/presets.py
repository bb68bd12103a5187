"""Accuracy and time of backbones, sizes and views, on about 500 photos of each folder.

python -m benchmarks.presets FOLDER [FOLDER ...] --work DIR --try BACKBONE:SIZE:VIEWS[:BLOCK_LR] ...

One view: semi-supervised k-means on the pretrained features, mean of three choices of old classes.
More: SimGCD for 200 steps, on the first of those choices. Banks are kept in DIR.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.count import hide, photos
from startover.backbone.bank import DiskBank
from startover.backbone.features import extract
from startover.backbone.fill import fill, missing_views
from startover.backbone.frozen import FrozenBlocks
from startover.backbone.images import ImageFile
from startover.backbone.pretrained import export
from startover.backbone.views import Cropper
from startover.cli.presets import BLOCK_LR
from startover.clustering.prototypes import classify
from startover.clustering.semi_supervised import semi_supervised_kmeans
from startover.devices import choose_device
from startover.evaluation.accuracy import matched
from startover.files import content_hash
from startover.training.loop import train
from startover.training.network import load_network
from startover.training.objectives import simgcd
from startover.training.schedule import steps_per_epoch

IMAGES, STEPS = 500, 200


def sample(folder: Path) -> tuple[list[ImageFile], np.ndarray]:
    """The first classes whole or, where there are few classes, every so-manyth image."""
    paths = photos(folder)
    classes = np.unique([str(path.parent) for path in paths], return_inverse=True)[1]
    rows = np.flatnonzero(classes < max(10, np.sort(classes)[IMAGES]))
    rows = rows[:: max(1, len(rows) // IMAGES)]
    return [ImageFile(content_hash(paths[n].read_bytes()), str(paths[n])) for n in rows], classes[
        rows
    ]


def score(model: Path, bank: DiskBank, truth: np.ndarray, block_lr: float) -> float:
    count, scores = truth.max() + 1, []
    network, momentum = load_network(model, count, seed=0)
    for labels in (hide(truth, seed) for seed in range(3 if bank.views == 1 else 1)):
        if bank.views == 1:
            features = extract(network.block, bank, len(truth))
            clusters = semi_supervised_kmeans(features, labels, count, seed=0).clusters
        else:
            objective, epochs = (
                partial(simgcd, entropy_weight=2),
                STEPS // steps_per_epoch(len(truth)),
            )
            list(
                train(
                    network,
                    momentum,
                    bank,
                    labels,
                    objective,
                    epochs=epochs,
                    block_lr=block_lr,
                    seed=[0],
                )
            )
            features = extract(network.block, bank, len(truth))
            clusters = classify(features, network.prototypes.detach().cpu().numpy())[0]
        scores.append(100 * matched(clusters[labels < 0], truth[labels < 0]).mean())
    return float(np.mean(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--try", dest="trials", nargs="+", required=True)
    options, device = parser.parse_args(), choose_device("auto")
    samples = {folder.name: sample(folder) for folder in options.folders}
    print({name: (len(truth), int(truth.max()) + 1) for name, (_, truth) in samples.items()})
    for trial in options.trials:
        backbone, size, views, block_lr = [*trial.split(":"), BLOCK_LR][:4]
        work = options.work / f"{backbone}-{size}"
        export(backbone, int(size), work)
        frozen = FrozenBlocks(work / "vit.safetensors", Cropper(int(size), True, True), device)
        missing = missing_views(
            work / "bank", {f: int(views) for files, _ in samples.values() for f in files}
        )
        started = time.process_time()
        fill(work / "bank", missing, frozen)
        seconds = (time.process_time() - started) / max(1, sum(map(len, missing.values())))
        found = {}
        for name, (files, truth) in samples.items():
            bank = DiskBank(work / "bank", [file.hash for file in files], int(views), device)
            found[name] = round(score(work / "model.safetensors", bank, truth, float(block_lr)), 1)
        print(
            f"{trial}: {found}; {1000 * seconds / 60:.2f} core minutes for 1,000 views", flush=True
        )


if __name__ == "__main__":
    main()
