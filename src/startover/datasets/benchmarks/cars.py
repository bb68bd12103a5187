"""Stanford Cars (Krause et al. 2013)."""

from pathlib import Path
from typing import Any

from startover.datasets.benchmarks.classes import CARS
from startover.datasets.benchmarks.protocol import Row, listing, require
from startover.datasets.entries import Listing
from startover.errors import UserError

NAMES, TRAINING = "devkit/cars_meta.mat", "devkit/cars_train_annos.mat"
TEST = "cars_test_annos_withlabels.mat"


def read(folder: Path) -> Listing:
    """Few mirrors have the test split's classes. Without them there are no validation images."""
    expected = "the folder that holds cars_train/ and devkit/"
    require(folder, NAMES, TRAINING, layout="scars", expected=expected)
    names = dict(enumerate(map(str, read_matlab(folder / NAMES, "class_names")), 1))
    training = _rows(folder / TRAINING, "cars_train", names)
    found = [path for path in (folder / TEST, folder / "devkit" / TEST) if path.exists()]
    test = _rows(found[0], "cars_test", names) if found else []
    return listing(folder, training, test, {name for key, name in names.items() if key in CARS})


def _rows(path: Path, images: str, names: dict[int, str]) -> list[Row]:
    try:
        rows = read_matlab(path, "annotations")
        return [Row(f"{images}/{row['fname']}", names[int(row["class"])]) for row in rows]
    except (IndexError, KeyError, ValueError) as error:
        raise UserError(f"{path} does not give each image a file name and a class.") from error


def read_matlab(path: Path, variable: str) -> Any:
    from scipy.io import loadmat  # here, because the workflow imports this module at every start

    try:
        return loadmat(path, squeeze_me=True)[variable].reshape(-1)
    except Exception as error:  # SciPy raises many kinds on a damaged file
        raise UserError(f"Cannot read {variable} from {path} ({error}). Get it again.") from error
