"""CIFAR-10 and CIFAR-100 (Krizhevsky 2009) in their Python version, written out as PNG files."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from startover.datasets.benchmarks.protocol import Row, listing, require
from startover.datasets.entries import Listing
from startover.errors import UserError
from startover.io.files import content_hash, writing

EXPORTS = "results/_cifar"
ARRAY_PARTS = {"_reconstruct", "ndarray", "dtype", "_frombuffer"}


class _ArraysOnly(pickle.Unpickler):
    """A pickle can run any function that it names. These may name NumPy's arrays alone."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in ARRAY_PARTS:
            return super().find_class(module.replace("numpy.core", "numpy._core"), name)
        raise pickle.UnpicklingError(f"it would run {module}.{name}")


def read_cifar10(folder: Path) -> Listing:
    files = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
    expected = "the unpacked cifar-10-batches-py folder"
    require(folder, *files, "batches.meta", layout="cifar10", expected=expected)
    return _read(folder, files, "batches.meta", "label", old=5)


def read_cifar100(folder: Path) -> Listing:
    expected = "the unpacked cifar-100-python folder"
    require(folder, "train", "test", "meta", layout="cifar100", expected=expected)
    return _read(folder, ["train", "test"], "meta", "fine_label", old=80)


def _read(folder: Path, files: list[str], meta: str, key: str, old: int) -> Listing:
    """The last of the files is the test split."""
    exports, batches, path = Path(EXPORTS).absolute(), [], folder / meta
    try:
        names = _unpickle(path.read_bytes())[f"{key}_names"]
        for path in (folder / file for file in files):
            content = path.read_bytes()
            batch, place = _unpickle(content), f"{path.name}-{content_hash(content)[:12]}"
            pictures = batch["data"].reshape(len(batch[f"{key}s"]), 3, 32, 32)
            rows = [Row(f"{place}/{n:05}.png", names[c]) for n, c in enumerate(batch[f"{key}s"])]
            _export(pictures, rows, exports)
            batches.append(rows)
    except (pickle.UnpicklingError, EOFError, LookupError, TypeError, ValueError) as error:
        raise UserError(f"{path} is no CIFAR file ({error}). Unpack the download again.") from error
    training = [row for rows in batches[:-1] for row in rows]
    return listing(exports, training, batches[-1], set(names[:old]))


def _unpickle(content: bytes) -> Any:
    return _ArraysOnly(io.BytesIO(content), encoding="latin1").load()


def _export(pictures: np.ndarray, rows: list[Row], exports: Path) -> None:
    from PIL import Image  # here, because the workflow imports this module at every start

    for picture, row in zip(pictures, rows, strict=True):
        if not (path := exports / row.file).exists():
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(picture.transpose(1, 2, 0)).save(path.with_suffix(".tmp"), "PNG")
                path.with_suffix(".tmp").replace(path)
