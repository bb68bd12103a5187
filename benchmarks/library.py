"""Seconds of the library's functions on generated features, which hold one rare class.

python -m benchmarks.library ROWS [WIDTH] [FUNCTION ...]
"""

import resource
import sys
import time

import numpy as np

import startover
from startover.clustering.arrays import blocks
from startover.clustering.matching import matched

RARE = 12


def main(rows: int, width: int, wanted: list[str]) -> None:
    rng, classes = np.random.default_rng(0), int(np.clip(rows // 50, 2, 100))
    truth = rng.permutation(np.append(rng.integers(classes, size=rows - RARE), [classes] * RARE))
    means = rng.standard_normal((classes + 1, width), np.float32)
    features = np.empty((rows, width), np.float32)
    for part in blocks(rows, width):
        features[part] = means[truth[part]] + rng.normal(
            0, (width / 384) ** 0.5, features[part].shape
        )
    labels = np.where((truth < classes // 2) & (rng.random(rows) < 0.5), truth, -1)
    model = startover.Discover()
    calls = {
        "fit_predict": lambda: model.fit_predict(features, labels),
        "predict": lambda: model.predict(features),
        "select": lambda: startover.select(features, model.labels_, labels),
        "ask": lambda: startover.ask(features, labels),
    }
    for name in wanted or calls:
        started = time.perf_counter()
        calls[name]()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"{name}: {time.perf_counter() - started:.2f} s, peak so far {peak:.1f} GB", flush=True
        )
    right = matched(model.labels_, truth).mean()
    print(f"{model.n_classes_} of {classes + 1} classes, and {right:.1%} are right")
    found = (
        model.labels_ == np.bincount(model.labels_[truth == classes]).argmax()
    ) & ~model.outlier_
    print(
        f"Of the rare {RARE}, {(truth[found] == classes).sum()} are in a cluster of {found.sum()}."
    )


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 384, sys.argv[3:])
