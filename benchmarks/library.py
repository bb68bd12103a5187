"""Seconds of the library's functions on generated features: python -m benchmarks.library ROWS"""

import resource
import sys
import time

import numpy as np

import startover
from startover.clustering.matching import matched

WIDTH = 384


def main(rows: int) -> None:
    rng, classes = np.random.default_rng(0), int(np.clip(rows // 50, 2, 100))
    truth = rng.integers(classes, size=rows)
    features = rng.standard_normal((classes, WIDTH), np.float32)[truth]
    features += 2 * rng.standard_normal(features.shape, np.float32)
    labels = np.where((truth < classes // 2) & (rng.random(rows) < 0.5), truth, -1)
    model = startover.Discover()
    calls = {
        "fit_predict": lambda: model.fit_predict(features, labels),
        "predict": lambda: model.predict(features),
        "select": lambda: startover.select(features, model.labels_, labels),
        "ask": lambda: startover.ask(features, labels),
    }
    for name, call in calls.items():
        started = time.perf_counter()
        call()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"{name}: {time.perf_counter() - started:.2f} s, peak so far {peak:.1f} GB", flush=True
        )
    right = matched(model.labels_, truth).mean()
    print(f"{model.n_classes_} of {classes} classes, and {right:.1%} are right")


if __name__ == "__main__":
    main(int(sys.argv[1]))
