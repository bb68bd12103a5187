"""Reading a dataset, and fingerprints of its parts, by which the plan notices any change."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from startover.datasets import digits, table
from startover.datasets.benchmarks.catalogue import BENCHMARKS, shortfall
from startover.datasets.entries import Entry, Listing, Sizes
from startover.datasets.hashes import hash_files
from startover.errors import UserError
from startover.files import digest

READERS: dict[str, Callable[[Path], Listing]] = {
    **{layout: benchmark.read for layout, benchmark in BENCHMARKS.items()},
    "digits": digits.read,
    "table": table.read,
}


@dataclass(frozen=True)
class Dataset:
    entries: list[Entry]  # sorted by id, so that nothing depends on the order of rows
    hashes: list[str]
    classes: int | None
    sizes: Sizes | None

    def images(self) -> list[tuple[str, bool]]:
        """Each distinct image's hash, and whether it is trained on."""
        pairs = zip(self.hashes, self.entries, strict=True)
        trained = {image for image, entry in pairs if entry.split != "validation"}
        return [(image, image in trained) for image in sorted(set(self.hashes))]

    def fingerprint(self, part: str) -> str:
        """Of `images`, `paths`, `labels` or `truth`: each changes without the others."""
        if part == "images":
            return digest(self.images())
        rows = zip(self.entries, self.hashes, strict=True)
        if part == "paths":
            return digest([(entry.path, image) for entry, image in rows])
        if part == "labels":
            return digest([(entry.id, image, entry.split, entry.label) for entry, image in rows])
        return digest([(entry.id, entry.truth) for entry in self.entries])


@dataclass(frozen=True)
class Survey:
    """All that the plan needs to know of a dataset."""

    fingerprints: dict[str, str]
    labelled: int
    unlabelled: int
    old_classes: int
    classes: int | None
    has_truth: bool
    shortfall: str | None  # how it differs from the benchmark whose layout it has


def load(layout: str, path: str, cache: Path, expected: dict[str, str] | None = None) -> Dataset:
    """Read a dataset. With `expected` fingerprints, refuse one that has changed since."""
    try:
        entries, classes, sizes = READERS[layout](Path(path))
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
    entries.sort()
    hashes = hash_files([entry.path for entry in entries], cache / f"{digest(path)}.json", path)
    dataset = Dataset(entries, hashes, classes, sizes)
    if any(dataset.fingerprint(part) != value for part, value in (expected or {}).items()):
        raise UserError(f"{path} changed while the workflow was running. Run it again.")
    return dataset


def survey(dataset: Dataset, layout: str) -> Survey:
    splits = [entry.split for entry in dataset.entries]
    return Survey(
        {part: dataset.fingerprint(part) for part in ("images", "paths", "labels", "truth")},
        labelled=splits.count("labelled"),
        unlabelled=splits.count("unlabelled"),
        old_classes=len({entry.label for entry in dataset.entries if entry.split == "labelled"}),
        classes=dataset.classes,
        has_truth=any(entry.truth for entry in dataset.entries),
        shortfall=shortfall(layout, dataset.sizes),
    )
