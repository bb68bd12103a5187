"""scikit-learn's 1,797 handwritten digits (Alpaydin and Kaynak 1998). 0 to 4 are old."""

import csv
from pathlib import Path

import numpy as np

from startover.datasets import table
from startover.datasets.entries import Listing
from startover.datasets.split import labelled_half
from startover.io.files import atomic

OLD_CLASSES, CLASSES = 5, 10


def read(folder: Path) -> Listing:
    """The digits as a table of PNG files in `folder`, which is written on first use."""
    file = folder / "digits.csv"
    if not file.exists():
        _export(file)
    return Listing(table.read(file).entries, folder, CLASSES)


def _export(file: Path) -> None:
    # Imported here: the workflow reads this module at every start.
    from PIL import Image
    from sklearn.datasets import load_digits

    digits = load_digits()
    shown = labelled_half(digits.target < OLD_CLASSES)
    with atomic(file) as temporary, temporary.open("w", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(["path", "label", "truth"])
        for row, (ink, digit) in enumerate(zip(digits.images, digits.target, strict=True)):
            name = f"{row:04}.png"
            Image.fromarray((ink * 255 / 16).astype(np.uint8)).save(file.with_name(name))
            writer.writerow([name, digit, ""] if shown[row] else [name, "", digit])
