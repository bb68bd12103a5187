"""The labelled sets that collections are drawn from. Each is fetched and embedded once."""

import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from PIL import Image, ImageEnhance
from sklearn.datasets import load_digits

import startover
from benchmarks.yardstick.sources import SOURCES, Picture, birds
from startover.clustering.arrays import consecutive, unit

FINE = ("cub50", "cars40", "grocery", "clothing", "pets", "plankton")
VARIED = ("traps", "trap_boxes", "blood", "mars", "aquarium")
DEVELOPMENT = FINE + VARIED
KEPT = ("cifar", "cars", "eurosat", "steel")  # of the cars, the classes that are not in cars40
# The weights are also fitted on a weaker backbone's features.
WEAKER = ("dino-cub50", "dino-cars40", "dino-grocery", "dino-clothing", "dino-blood")
MOST_IMAGES, USUAL_IMAGES = {"plankton": 6000, "pets": 3700, "cub50": 3000, "cars": 4000}, 2700
BURSTS, FRAMES = 8, 12


class Set(NamedTuple):
    features: np.ndarray
    classes: np.ndarray
    families: np.ndarray  # wider classes, which have several looks; all 0 if the set has none
    frames: np.ndarray  # (BURSTS, FRAMES, D): near copies of a few images

    def widened(self) -> "Set":
        return self._replace(classes=self.families)


@cache
def load(name: str, work: Path) -> Set:
    if name == "digits":
        pixels, classes = load_digits(return_X_y=True)
        return Set(unit(pixels.astype(np.float32)), classes, 0 * classes, np.empty(0))
    if not (saved := work / f"{name}.npz").exists():
        found = _embedded(name, _pictures(name.removeprefix("dino-"), work / "data"))
        np.savez(part := saved.with_suffix(".part.npz"), **found._asdict())
        part.rename(saved)
    return Set(**np.load(saved))


def planted(seed: int) -> Set:
    """Gaussian classes, in a space of random width and with noise of random strength."""
    rng, classes = np.random.default_rng(seed), np.arange(60).repeat(300)
    width = int(2 ** rng.uniform(3, 9))
    spread = unit(np.arange(1.0, width + 1) ** -rng.uniform(0, 0.7))
    noise = rng.permutation(spread) * np.exp(rng.uniform(np.log(0.1), np.log(0.28 * width**0.35)))
    means = (rng.normal(size=(60, width)) + rng.uniform() * rng.normal(size=width)) * spread
    rows = means[classes] + noise * rng.normal(size=(len(classes), width))
    return Set(unit(rows.astype(np.float32)), classes, 0 * classes, np.empty(0))


def _pictures(name: str, data: Path) -> list[Picture]:
    if name == "cub50":
        if not (data / "cub").exists():
            from startover.datasets.benchmarks.download import download

            cub = yaml.safe_load(Path("config.yaml").read_text())["benchmarks"]["cub"]
            download("cub", data / "cub", data / "cub-hashes", cub["url"], cub["md5"])
        return birds(data / "cub")
    source = SOURCES[name]
    if not (folder := data / source.repository.partition("/")[2]).exists():
        source.fetch(folder)
    return source.read(folder)


def _embedded(name: str, pictures: list[Picture]) -> Set:
    rng, options = np.random.default_rng(0), {}
    if name in WEAKER:
        options = {"backbone": "vit_small_patch16_224.dino", "image_size": 128, "int8": True}
    chosen = [pictures[row] for row in rng.permutation(len(pictures))]
    chosen = chosen[: MOST_IMAGES.get(name, USUAL_IMAGES)]
    with tempfile.TemporaryDirectory() as folder:
        paths = [_shown(each, Path(folder, f"{row}.png")) for row, each in enumerate(chosen)]
        frames = [Path(folder, f"{number}.jpg") for number in range(BURSTS * FRAMES)]
        for number, frame in enumerate(frames):
            _shaken(paths[number // FRAMES], rng).save(frame, quality=90)
        features = startover.embed([*paths, *frames], framing="centre", **options)
    classes, families = (consecutive(np.array([each[i] for each in chosen])) for i in (1, 2))
    bursts = features[len(paths) :].reshape(BURSTS, FRAMES, -1)
    return Set(features[: len(paths)], classes, families, bursts)


def _shown(picture: Picture, spare: Path) -> Path:
    """The picture's file, or the square around its box, written to `spare`."""
    if not picture.box:
        return picture.path
    left, top, width, height = picture.box
    x, y, reach = left + width / 2, top + height / 2, 0.6 * max(width, height)
    square = (x - reach, y - reach, x + reach, y + reach)
    Image.open(picture.path).crop(square).save(spare, compress_level=1)
    return spare


def _shaken(path: Path, rng: np.random.Generator) -> Image.Image:
    """As the next frame of a burst might be: moved by up to 4%, and a little lighter or darker."""
    image = Image.open(path).convert("RGB")
    box = (rng.uniform(0, 0.04, 4) * [1, 1, -1, -1] + [0, 0, 1, 1]) * (2 * image.size)
    moved = image.resize(image.size, Image.Resampling.BICUBIC, tuple(box))
    return ImageEnhance.Brightness(moved).enhance(rng.uniform(0.95, 1.05))
