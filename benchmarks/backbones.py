"""`Discover` on the frozen features of some backbones: python -m benchmarks.backbones CUB NAME ...

CUB is in the official layout. Its training images are used, with three choices of the old classes.
"""

import sys
import time
from pathlib import Path

import numpy as np

import startover
from startover.clustering.arrays import consecutive
from startover.clustering.matching import matched
from startover.datasets.benchmarks import cub
from startover.datasets.split import labelled_half


def main(folder: str, *backbones: str) -> None:
    entries = [entry for entry in cub.read(Path(folder)).entries if entry.split != "validation"]
    truth = consecutive(np.array([entry.label or entry.truth for entry in entries]))
    for backbone in backbones:
        started, accuracies = time.monotonic(), []
        features = startover.embed([entry.path for entry in entries], backbone=backbone, views=1)
        seconds = time.monotonic() - started
        for seed in range(3):
            classes = np.random.default_rng(seed).permutation(truth.max() + 1)[truth]
            labels = np.where(labelled_half(2 * classes < truth.max() + 1), classes, -1)
            clusters = startover.Discover(truth.max() + 1).fit_predict(features, labels)
            accuracies.append(100 * matched(clusters[labels < 0], truth[labels < 0]).mean())
        spread = np.std(accuracies, ddof=1)
        print(
            f"{backbone}: {np.mean(accuracies):.1f} ± {spread:.1f}, in {seconds:.0f} s", flush=True
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
