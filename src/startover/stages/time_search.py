"""Time one exact search for every training image's neighbours, as the paper's Table 7 does."""

import time
from pathlib import Path

from startover.datasets.manifest import training_rows
from startover.io.files import write_json
from startover.io.tables import read_features
from startover.selection.neighbours import cpu_threads, gpu_allowed, gpu_count, nearest_neighbours

WARM_UP_IMAGES = 100


def run(
    *, out: Path, labels: Path, features: Path, backbone: str, neighbours: int, device: str
) -> None:
    vectors = read_features(features, training_rows(labels)["id"].tolist())
    gpu = gpu_allowed(device, len(vectors)) and gpu_count() > 0
    nearest_neighbours(vectors[:WARM_UP_IMAGES], 1, gpu=gpu)
    started = time.perf_counter()
    nearest_neighbours(vectors, neighbours, gpu=gpu)
    seconds = time.perf_counter() - started
    where = "GPU" if gpu else f"CPU, {cpu_threads()} threads"
    found = {"seconds": seconds, "images": len(vectors), "neighbours": neighbours, "device": where}
    write_json(
        out / "search.json", found | {"settings": {"backbone": backbone, "neighbours": neighbours}}
    )
