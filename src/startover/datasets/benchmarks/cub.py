"""CUB-200-2011 (Wah et al. 2011), or a subset of its classes in that layout."""

from pathlib import Path

from startover.datasets.benchmarks.classes import CUB
from startover.datasets.benchmarks.protocol import Row, listing, pairs, require
from startover.datasets.entries import Listing
from startover.errors import UserError

LISTS = ("images.txt", "image_class_labels.txt", "train_test_split.txt", "classes.txt")


def read(folder: Path) -> Listing:
    expected = "the unpacked CUB_200_2011 folder, which holds these lists and images/"
    require(folder, *LISTS, layout="cub", expected=expected)
    files, numbers, flags, names = (_read_list(folder / name) for name in LISTS)
    _check(folder / LISTS[1], numbers, files, {str(number) for number in names})
    _check(folder / LISTS[2], flags, files, {"0", "1"})
    training, test = (
        [Row(file, names[int(numbers[key])]) for key, file in files.items() if flags[key] == flag]
        for flag in "10"
    )
    old = {name for number, name in names.items() if number in CUB}
    return listing(folder / "images", training, test, old)._replace(classes=len(names))


def _read_list(path: Path) -> dict[int, str]:
    rows = {}
    for line, key, value in pairs(path):
        if not key.isdecimal() or int(key) in rows:
            raise UserError(f"{path}, line {line}: expected a new number, not {key!r}")
        rows[int(key)] = value
    return rows


def _check(path: Path, values: dict[int, str], files: dict[int, str], allowed: set[str]) -> None:
    for key in sorted(files.keys() | values.keys()):
        if key not in files or values.get(key) not in allowed:
            raise UserError(
                f"{path} does not agree with the other lists about image {key}. "
                "Unpack the download again."
            )
