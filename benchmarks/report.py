"""The time and size of a report on a generated result: python -m benchmarks.report PHOTOS DIR

PHOTOS is a folder whose images stand in, over and over, for 100,000.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.scale import features_for
from startover.io.files import content_hash
from startover.io.tables import write_features, write_table
from startover.stages import report


def planted_report(out: Path, images: int, classes: int, photos: int | list[Path]) -> float:
    """Its seconds. All is right, but that a third of class 2 is in cluster 3."""
    if isinstance(photos, int):
        photos = [out / f"{number}.png" for number in range(photos)]
        for number, path in enumerate(photos):
            Image.new("L", (8, 8), number).save(path)
    rng, rows = np.random.default_rng(0), np.arange(images)
    truth, turn = rows % classes, rows // classes
    known, names = (
        (truth < classes // 2) & (turn % 2 == 0),
        pd.Series(truth).map("class {:03}".format),
    )
    files = pd.DataFrame(
        {"path": map(str, photos), "hash": [content_hash(p.read_bytes()) for p in photos]}
    )
    ids = pd.DataFrame({"id": [f"{row}.jpg" for row in rows]})
    clusters = np.where((truth == 2) & (turn % 3 == 0) & ~known, 3, truth)
    predictions = ids.assign(seed=0, cluster=clusters, confidence=rng.random(images))
    tables = {
        "manifest": ids.join(files.iloc[rows % len(files)].reset_index(drop=True)).assign(
            split=np.where(known, "labelled", "unlabelled"),
            label=names.where(known),
            class_index=np.where(known, truth, -1),
        ),
        "unreadable": pd.DataFrame(columns=["path", "cause"], dtype="str"),
        "truth": ids.assign(truth=names)[~known],
        "predictions": predictions,
        "before": predictions,
        "losses": pd.DataFrame({"stage": "baseline", "epoch": [1, 2], "loss": [2.0, 1.0]}),
        "selections": predictions[(truth >= classes // 2) & (turn < 50)].assign(round=1),
        "rounds": pd.DataFrame(
            [{"round": 1, "omega": 50, "selected": 9, "validation": 90, "chosen": True}]
        ),
    }
    paths = {name: out / f"{name}.parquet" for name in (*tables, "features")}
    for name, table in tables.items():
        write_table(paths[name], table)
    write_features(paths["features"], ids["id"].tolist(), features_for(truth, 64, rng))
    about, started = (
        {"dataset": "generated", "method": "none", "seed": 0},
        time.time(),
    )
    report.run(
        out=out, cropper={"upright": True}, about=about, pretrained=paths["features"], **paths
    )
    return time.time() - started


if __name__ == "__main__":
    source, work = map(Path, sys.argv[1:])
    seconds = planted_report(work, 100_000, 100, sorted(source.absolute().rglob("*.jpg")))
    print(f"{seconds:.0f} s, {(work / 'report.html').stat().st_size / 1e6:.1f} MB")
