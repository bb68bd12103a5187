"""CUB-200-2011 (Wah et al. 2011) as it unpacks, or a subset of its classes in that layout."""

from pathlib import Path

import numpy as np

from startover.datasets.entries import Entry, Listing, training_entry
from startover.datasets.split import labelled_half
from startover.errors import UserError

# The old classes of the Semantic Shift Benchmark (Vaze et al. 2022), numbered as in classes.txt.
OLD_CLASSES = frozenset({
    1, 6, 8, 10, 12, 13, 16, 18, 19, 20, 24, 27, 28, 29, 31, 32, 35, 39, 40, 41, 43, 44, 45, 49,
    51, 52, 54, 56, 57, 62, 65, 68, 70, 71, 73, 75, 77, 78, 80, 81, 82, 83, 85, 88, 89, 90, 92,
    94, 95, 96, 98, 99, 100, 107, 112, 117, 120, 122, 124, 125, 127, 130, 132, 134, 135, 136,
    137, 138, 142, 144, 145, 147, 148, 150, 151, 155, 158, 159, 162, 163, 164, 167, 168, 169,
    172, 173, 175, 177, 178, 179, 180, 185, 187, 190, 191, 194, 197, 198, 199, 200,
})  # fmt: skip
LISTS = ("images.txt", "image_class_labels.txt", "train_test_split.txt", "classes.txt")


def read(folder: Path) -> Listing:
    if missing := [name for name in LISTS if not (folder / name).is_file()]:
        raise UserError(
            f"{folder} lacks {', '.join(missing)}. With layout: cub, path must be the unpacked "
            "CUB_200_2011 folder, which holds these lists and images/."
        )
    files, numbers, flags, names = (_read_list(folder / name) for name in LISTS)
    _check(folder / LISTS[1], numbers, files, {str(number) for number in names})
    _check(folder / LISTS[2], flags, files, {"0", "1"})
    classes = {key: int(numbers[key]) for key in files}
    training = [key for key in files if flags[key] == "1"]
    shown = labelled_half(np.array([classes[key] in OLD_CLASSES for key in training]))
    labelled = dict(zip(training, shown, strict=True))
    entries = []
    for key, file in files.items():
        path, name = f"{folder}/images/{file}", names[classes[key]]
        if key in labelled:
            entries.append(training_entry(file, path, name, labelled=labelled[key]))
        elif classes[key] in OLD_CLASSES:
            entries.append(Entry(file, path, "validation", name, None))
    return Listing(entries, len(names))


def _read_list(path: Path) -> dict[int, str]:
    rows = {}
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, 1):
        cells = line.strip().split(maxsplit=1)
        if len(cells) == 2 and cells[0].isdecimal() and int(cells[0]) not in rows:
            rows[int(cells[0])] = cells[1]
        elif cells:
            raise UserError(f"{path}, line {number}: expected a new number and a value: {line!r}")
    return rows


def _check(path: Path, values: dict[int, str], files: dict[int, str], allowed: set[str]) -> None:
    for key in sorted(files.keys() | values.keys()):
        if key not in files or values.get(key) not in allowed:
            raise UserError(
                f"{path} does not agree with the other lists about image {key}. "
                "Unpack the download again."
            )
