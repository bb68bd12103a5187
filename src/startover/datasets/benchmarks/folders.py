"""ImageNet (Russakovsky et al. 2015) and Herbarium 2019 (Tan et al. 2019): a folder per class."""

import os
from collections.abc import Collection
from pathlib import Path

from startover.datasets.benchmarks.cars import read_matlab
from startover.datasets.benchmarks.classes import HERBARIUM, IMAGENET_100
from startover.datasets.benchmarks.protocol import Row, listing, ranked, require
from startover.datasets.entries import Listing
from startover.errors import UserError

SUFFIXES = (".jpg", ".jpeg", ".png")
DEVKIT = "ILSVRC2012_devkit_t12/data"
ANSWERS = f"{DEVKIT}/ILSVRC2012_validation_ground_truth.txt"


def read_herbarium(folder: Path) -> Listing:
    splits = ("small-train", "small-validation")
    expected = "the folder into which small-train.tar.gz and small-validation.tar.gz were unpacked"
    require(folder, *splits, layout="herbarium_19", expected=expected)
    training, test = (_by_class(folder, split) for split in splits)
    return listing(folder, training, test, ranked(training, HERBARIUM))


def read_imagenet_1k(folder: Path) -> Listing:
    training, test = _imagenet(folder, "imagenet_1k", None)
    return listing(folder, training, test, ranked(training, range(500)))


def read_imagenet_100(folder: Path) -> Listing:
    training, test = _imagenet(folder, "imagenet_100", IMAGENET_100)
    return listing(folder, training, test, set(sorted(IMAGENET_100)[:50]))


def _imagenet(
    folder: Path, layout: str, only: Collection[str] | None
) -> tuple[list[Row], list[Row]]:
    require(folder, "train", "val", layout=layout, expected="the folder that holds train/ and val/")
    training = _by_class(folder, "train", only)
    if not training and any((folder / "train").glob("*.tar")):
        raise UserError(
            f"{folder}/train holds an archive per class. Unpack each into a folder of its name: "
            'in train/, run  for f in *.tar; do tar -xf "$f" --one-top-level; done'
        )
    if not (flat := _images(folder / "val")):
        return training, _by_class(folder, "val", only)
    expected = "a folder with the unpacked devkit beside val/, unless val/ has a folder per class"
    require(folder, f"{DEVKIT}/meta.mat", ANSWERS, layout=layout, expected=expected)
    synsets = read_matlab(folder / DEVKIT / "meta.mat", "synsets")
    names = {str(synset["ILSVRC2012_ID"]): str(synset["WNID"]) for synset in synsets}
    answers = (folder / ANSWERS).read_text(errors="replace").split()
    if len(answers) != len(flat) or not names.keys() >= set(answers):
        raise UserError(f"{folder / ANSWERS} does not fit the {len(flat):,} images in val/.")
    test = [Row(f"val/{file}", names[key]) for file, key in zip(flat, answers, strict=True)]
    return training, [row for row in test if only is None or row.name in only]


def _by_class(folder: Path, split: str, only: Collection[str] | None = None) -> list[Row]:
    """In the published order: by folder, then by file name, both as text."""
    names = (path.name for path in (folder / split).glob("[!.]*") if path.is_dir())
    return [
        Row(f"{split}/{name}/{file}", name)
        for name in sorted(name for name in names if only is None or name in only)
        for file in _images(folder / split / name)
    ]


def _images(folder: Path) -> list[str]:
    names = os.listdir(folder)
    return sorted(name for name in names if name[0] != "." and name.lower().endswith(SUFFIXES))
