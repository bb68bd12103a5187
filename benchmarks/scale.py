"""Time and memory of the stages between two trainings, on generated features.

python -m benchmarks.scale

See docs/performance.md. Each size runs in a process of its own.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from startover.clustering.kmeans import kmeans
from startover.clustering.semi_supervised import semi_supervised_kmeans
from startover.discover.grouping import group
from startover.io.tables import write_table
from startover.selection.neighbours import Neighbours, nearest_neighbours
from startover.selection.scores import consistency_scores
from startover.stages import evaluate, select
from startover.stages.__main__ import peak_memory_mb

NEIGHBOURS = 200
SIZES = {5_994: 200, 13_000: 100, 130_000: 100, 1_280_000: 1000}  # images: classes
MOST_SEARCHED = 200_000
WRONG = 0.3  # of the baseline's clusters, and of generated neighbours


def features_for(truth: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    """Unit vectors around class centres, which lie in families, as fine-grained classes do."""
    classes = truth.max() + 1
    families = rng.standard_normal((10, width), np.float32)[np.arange(classes) % 10]
    centres = families + 0.35 * rng.standard_normal((classes, width), np.float32)
    features = centres[truth] + rng.standard_normal((len(truth), width), np.float32)
    return features / np.linalg.norm(features, axis=1, keepdims=True)


def neighbours_for(images: int, classes: int, rng: np.random.Generator) -> Neighbours:
    """Rows from anywhere, mostly of the image's class, which is its row modulo `classes`."""
    found = Neighbours(*(np.empty((images, NEIGHBOURS), kind) for kind in ("i4", "f4")))
    for rows in np.array_split(np.arange(images), 100):
        shape = (len(rows), NEIGHBOURS)
        own = (rows[:, None] + (rng.random(shape) < WRONG) * rng.integers(10, size=shape)) % classes
        found.rows[rows] = own + classes * rng.integers(images // classes, size=shape)
        found.similarities[rows] = rng.random(shape, np.float32)
    return found


def measure(images: int, classes: int, width: int) -> dict[str, float]:
    rng, seconds = np.random.default_rng(0), {}

    def timed(name: str, work: Callable[[], object]) -> object:
        started = time.perf_counter()
        result = work()
        seconds[name] = time.perf_counter() - started
        return result

    truth = np.arange(images) % classes
    labels = np.where((truth < classes // 2) & (rng.random(images) < 0.5), truth, -1)
    clusters = np.where(rng.random(images) < WRONG, rng.integers(classes, size=images), truth)
    if images <= MOST_SEARCHED:
        features = features_for(truth, width, rng)
        timed("group", lambda: group(features, labels, classes))
        timed("k-means", lambda: kmeans(features, classes, 0))
        timed("semi-supervised", lambda: semi_supervised_kmeans(features, labels, classes, 0))
        found = timed("search", lambda: nearest_neighbours(features, NEIGHBOURS))
    else:
        found = neighbours_for(images, classes, rng)
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        files = write_inputs(out, truth, labels, clusters)
        table = pd.read_parquet(files["predictions"], columns=["id", "cluster"])
        scores = out / "scores.parquet"
        timed(
            "scoring",
            lambda: write_table(
                scores, table.assign(**consistency_scores(clusters, *found)._asdict())
            ),
        )
        options = {"out": out, "manifest": files["manifest"], "classes": classes, "gamma": "auto"}
        timed("selection", lambda: select.run(scores=scores, **options))
        timed("evaluation", lambda: evaluate.run(out=out, about={}, **files))
    return seconds | {"peak MB": peak_memory_mb()}


def write_inputs(
    out: Path, truth: np.ndarray, labels: np.ndarray, clusters: np.ndarray
) -> dict[str, Path]:
    rows = pd.DataFrame({"id": [f"train/n{c:08}/n{c:08}_{n}.JPEG" for n, c in enumerate(truth)]})
    names, known = pd.Series(truth).map("n{:08}".format), labels >= 0
    split = np.where(known, "labelled", "unlabelled")
    tables = {
        "manifest": rows.assign(split=split, label=names.where(known), class_index=labels),
        "truth": rows.assign(truth=names)[~known],
        "predictions": rows.assign(seed=0, cluster=clusters),
    }
    for name, table in tables.items():
        write_table(out / f"{name}.parquet", table)
    return {name: out / f"{name}.parquet" for name in tables}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--width", type=int, default=384, help="of the features")
    options = parser.parse_args()
    results = {}
    for images in options.images:
        with ProcessPoolExecutor(1) as pool:
            results[images] = pool.submit(measure, images, SIZES[images], options.width).result()
    print(pd.DataFrame(results).round(2).to_string())


if __name__ == "__main__":
    main()
