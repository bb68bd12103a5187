"""The command beside the script that a user would write, in turns and as whole processes.

python -m benchmarks.photos FOLDER --images N --work DIR [--as jpg|heic] [--no-peer] [--busy N]

FOLDER has a subfolder per class. Half of the classes become known, with half their images. With
`--as`, the images are enlarged to 12 megapixels first.
"""

import argparse
import re
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pillow_heif
import psutil
from PIL import Image

from startover.clustering.matching import matched

COMMAND = [sys.executable, "-um", "startover"]
LARGE, GRAIN = (4000, 3000), 3  # a camera's noise, without which the files would be too small


def arrange(source: Path, count: int, photos: Path, large: str | None) -> None:
    """Each file's name begins with its class."""
    rng = np.random.default_rng(0)
    files = [
        Path(path) for path in rng.permutation(sorted(map(str, source.rglob("*.jpg"))))[:count]
    ]
    classes = rng.permutation(sorted({file.parent.name for file in files}))
    grain = rng.normal(0, GRAIN, (*LARGE[::-1], 1)).astype(np.int16) if large else 0
    pillow_heif.register_heif_opener()
    for number, file in enumerate(files):
        name = file.parent.name
        folder = photos / (name if name in classes[::2] and number % 2 else "unsorted")
        folder.mkdir(parents=True, exist_ok=True)
        target = folder / f"{name}__{number}.{large or 'jpg'}"
        if large:
            pixels = np.asarray(Image.open(file).convert("RGB").resize(LARGE)) + grain
            options = (
                {"quality": 40, "enc_params": {"preset": "ultrafast"}} if large == "heic" else {}
            )
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(
                target, **{"quality": 92} | options
            )
        else:
            shutil.copy(file, target)


def accuracy(table: Path) -> float:
    rows = pd.read_csv(table)
    rows = rows[rows["path"].str.contains("/unsorted/")]
    truth = rows["path"].str.extract(r"([^/]*)__")[0]
    return 100 * matched(rows["cluster"].to_numpy(), truth.to_numpy(str)).mean()


def timed(name: str, *words: object, first: Path | None = None) -> None:
    """`first` is the table that holds the first grouping, once the command says so."""
    before, started, notes = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic(), []
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            notes += re.findall(r"Expect about (.*?) in all", line)
            if first and "first rough grouping" in line:
                notes.append(
                    f"first grouping {time.monotonic() - started:.1f} s, {accuracy(first):.1f}%"
                )
    seconds, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode:
        sys.exit(f"{name} failed.")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{name}: {seconds:.1f} s, {cpu:.0f} CPU s", *notes, sep="; ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--as", dest="large", choices=["jpg", "heic"])
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--busy", type=int, default=0, help="other processes that keep a core busy")
    options = parser.parse_args()
    photos, out = options.work / "photos", options.work / "out"
    if not photos.exists():
        arrange(options.folder, options.images, photos, options.large)
    shutil.rmtree(out, ignore_errors=True)
    run, table = [*COMMAND, "run", photos, "--out", out], out / "predictions.csv"
    busy = [psutil.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(options.busy)]
    try:
        timed("run", *run, first=table)
    finally:
        for process in busy:
            process.kill()
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(f"  {accuracy(table):.1f}%; largest process {largest:.1f} GB")
    if not options.no_peer:
        classes = len({file.name.partition("__")[0] for file in photos.glob("*/*")})
        timed(
            "the script",
            sys.executable,
            Path(__file__).with_name("peer.py"),
            photos,
            classes,
            out / "peer.csv",
        )
        print(f"  {accuracy(out / 'peer.csv'):.1f}%")
    if not options.busy:
        timed("with nothing to do", *run)
        image, known = (
            min(photos.glob("unsorted/*")),
            min(p for p in photos.iterdir() if p.name != "unsorted"),
        )
        timed("label", *COMMAND, "label", out, known.name, image)
        timed("after a correction", *run)
        timed("predict one", *COMMAND, "predict", out, image)
        timed("export", *COMMAND, "export", out)


if __name__ == "__main__":
    main()
