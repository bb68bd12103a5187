"""Oxford-IIIT Pet (Parkhi et al. 2012), with XCon's split (Fei et al. 2022)."""

from pathlib import Path

from startover.datasets.benchmarks.protocol import Row, listing, pairs, require
from startover.datasets.entries import Listing

LISTS = ("annotations/trainval.txt", "annotations/test.txt")
OLD = {str(number) for number in range(1, 20)}


def read(folder: Path) -> Listing:
    expected = "the folder into which both images.tar.gz and annotations.tar.gz were unpacked"
    require(folder, *LISTS, layout="pets", expected=expected)
    training, test = ([_row(stem) for _, stem, _ in pairs(folder / name)] for name in LISTS)
    old = {_row(stem).name for _, stem, rest in pairs(folder / LISTS[0]) if rest.split()[0] in OLD}
    return listing(folder / "images", training, test, old)


def _row(stem: str) -> Row:
    return Row(f"{stem}.jpg", stem.rpartition("_")[0])
