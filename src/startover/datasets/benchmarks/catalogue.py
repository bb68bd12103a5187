"""Each benchmark's reader, its true size, and where it comes from."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from startover.datasets.benchmarks import aircraft, cars, cifar, cub, folders, pets
from startover.datasets.entries import Listing, Sizes

IMAGENET = (
    "Get ILSVRC2012_img_train.tar, ILSVRC2012_img_val.tar and ILSVRC2012_devkit_t12.tar.gz from "
    "image-net.org, which needs an account, and unpack them there as train/, val/ and "
    "ILSVRC2012_devkit_t12/."
)
CARS = (
    "Its official site has closed. Get cars_train.tgz and car_devkit.tgz from a mirror, if "
    "possible with cars_test.tgz and cars_test_annos_withlabels.mat, and unpack them there."
)
HERBARIUM = (
    "Get small-train.tar.gz and small-validation.tar.gz of the Kaggle competition "
    "herbarium-2019-fgvc6, which needs an account, and unpack them there."
)


class Benchmark(NamedTuple):
    read: Callable[[Path], Listing]
    sizes: Sizes
    by_hand: str | None = None  # how to get one that has no public download
    gigabytes: float = 0  # of that download


BENCHMARKS = {
    "cub": Benchmark(cub.read, Sizes(5_994, 5_794, 200), gigabytes=1.2),
    "scars": Benchmark(cars.read, Sizes(8_144, 8_041, 196), CARS),
    "aircraft": Benchmark(aircraft.read, Sizes(6_667, 3_333, 100), gigabytes=2.8),
    "pets": Benchmark(pets.read, Sizes(3_680, 3_669, 37), gigabytes=0.8),
    "cifar10": Benchmark(cifar.read_cifar10, Sizes(50_000, 10_000, 10), gigabytes=0.2),
    "cifar100": Benchmark(cifar.read_cifar100, Sizes(50_000, 10_000, 100), gigabytes=0.2),
    "imagenet_100": Benchmark(folders.read_imagenet_100, Sizes(127_115, 5_000, 100), IMAGENET),
    "imagenet_1k": Benchmark(folders.read_imagenet_1k, Sizes(1_281_167, 50_000, 1000), IMAGENET),
    "herbarium_19": Benchmark(folders.read_herbarium, Sizes(34_225, 2_679, 683), HERBARIUM),
}


def shortfall(layout: str, found: Sizes | None) -> str | None:
    """How a copy in a benchmark's layout differs from the benchmark, if it does."""
    if found is None:
        return None
    whole = BENCHMARKS[layout].sizes
    if layout == "scars" and not found.test:  # its labelled test split is a separate download
        whole = whole._replace(test=0)
    nouns = ("training images", "test images", "classes")
    counts = zip(found, whole, nouns, strict=True)
    return (
        ", ".join(f"{have:,} of {need:,} {noun}" for have, need, noun in counts if have != need)
        or None
    )
