"""FGVC-Aircraft (Maji et al. 2013), by variant."""

from pathlib import Path

from startover.datasets.benchmarks.classes import AIRCRAFT
from startover.datasets.benchmarks.protocol import Row, listing, pairs, ranked, require
from startover.datasets.entries import Listing

LISTS = ("data/images_variant_trainval.txt", "data/images_variant_test.txt")


def read(folder: Path) -> Listing:
    require(folder, *LISTS, layout="aircraft", expected="the unpacked fgvc-aircraft-2013b folder")
    training, test = (
        [Row(f"{image}.jpg", variant) for _, image, variant in pairs(folder / name)]
        for name in LISTS
    )
    return listing(folder / "data/images", training, test, ranked(training, AIRCRAFT))
