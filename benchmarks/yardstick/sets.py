"""The labelled sets that collections are drawn from. Their features are computed once."""

import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageEnhance
from sklearn.datasets import load_digits

import startover
from startover.clustering.arrays import consecutive, unit
from startover.datasets.benchmarks import cars, pets
from startover.datasets.tree import find_images

DEVELOPMENT = ("cub50", "cars40", "grocery", "clothing", "pets", "plankton")
KEPT = ("cifar", "cars")  # of the cars, the classes that are not in cars40
# The weights are also fitted on a weaker backbone's features.
WEAKER = tuple(f"dino-{name}" for name in DEVELOPMENT[:5])
MOST_IMAGES = {"plankton": 9000, "cifar": 3000}
BURSTS, FRAMES = 8, 12


class Set(NamedTuple):
    features: np.ndarray
    classes: np.ndarray
    frames: np.ndarray  # (BURSTS, FRAMES, D): near copies of a few images


@cache
def load(name: str, work: Path) -> Set:
    """`work/data/NAME` holds a folder per class, or else Pets or Cars in their official layouts."""
    if name == "digits":
        pixels, classes = load_digits(return_X_y=True)
        return Set(unit(pixels.astype(np.float32)), classes, np.empty(0))
    if not (saved := work / f"{name}.npz").exists():
        np.savez(saved, **_embedded(name, work / "data")._asdict())
    return Set(**np.load(saved))


def planted(seed: int) -> Set:
    """Gaussian classes, in a space of random width and with noise of random strength."""
    rng, classes = np.random.default_rng(seed), np.arange(60).repeat(300)
    width = int(2 ** rng.uniform(3, 9))
    spread = unit(np.arange(1.0, width + 1) ** -rng.uniform(0, 0.7))
    noise = rng.permutation(spread) * np.exp(rng.uniform(np.log(0.1), np.log(0.28 * width**0.35)))
    means = (rng.normal(size=(60, width)) + rng.uniform() * rng.normal(size=width)) * spread
    rows = means[classes] + noise * rng.normal(size=(len(classes), width))
    return Set(unit(rows.astype(np.float32)), classes, np.empty(0))


def _images(name: str, folder: Path) -> list[tuple[str, str]]:
    if name not in ("pets", "cars"):
        return [(path, str(Path(path).parent)) for path in find_images(folder)[0]]
    entries = (pets if name == "pets" else cars).read(folder).entries
    found = [(e.path, str(e.label or e.truth)) for e in entries if e.split != "validation"]
    if name == "cars":
        known = set(map(str, cars.read_matlab(folder / cars.NAMES, "class_names")[:40]))
        return [(path, truth) for path, truth in found if truth not in known]
    return found


def _embedded(name: str, data: Path) -> Set:
    source, rng, options = name.removeprefix("dino-"), np.random.default_rng(0), {}
    if name in WEAKER:
        model, size = ("base", 224) if source == "pets" else ("small", 128)
        options = {"backbone": f"vit_{model}_patch16_224.dino", "image_size": size, "views": 4}
    paths, classes = np.array(
        rng.permutation(_images(source, data / source))[: MOST_IMAGES.get(name)]
    ).T
    with tempfile.TemporaryDirectory() as folder:
        frames = [Path(folder, f"{number}.jpg") for number in range(BURSTS * FRAMES)]
        for number, frame in enumerate(frames):
            _shaken(paths[number // FRAMES], rng).save(frame, quality=90)
        features = startover.embed([*paths, *frames], **options)
    bursts = features[len(paths) :].reshape(BURSTS, FRAMES, -1)
    return Set(features[: len(paths)], consecutive(classes), bursts)


def _shaken(path: str, rng: np.random.Generator) -> Image.Image:
    """As the next frame of a burst might be: moved by up to 4%, and a little lighter or darker."""
    image = Image.open(path).convert("RGB")
    box = (rng.uniform(0, 0.04, 4) * [1, 1, -1, -1] + [0, 0, 1, 1]) * (2 * image.size)
    moved = image.resize(image.size, Image.Resampling.BICUBIC, tuple(box))
    return ImageEnhance.Brightness(moved).enhance(rng.uniform(0.95, 1.05))
