"""Reading a dataset, and fingerprints of its parts, by which the workflow notices any change."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from startover.datasets import corrections as user_corrections
from startover.datasets import digits, embeddings, relabel, table, tree
from startover.datasets.benchmarks.catalogue import BENCHMARKS, shortfall
from startover.datasets.classes import Choices
from startover.datasets.entries import Entry, Listing, Sizes, Skipped
from startover.datasets.hashes import hash_files
from startover.datasets.readable import sift
from startover.errors import UserError, listed
from startover.io.files import digest

READERS: dict[str, Callable[[Path], Listing]] = {
    **{layout: benchmark.read for layout, benchmark in BENCHMARKS.items()},
    "digits": digits.read,
}
LARGE_IMAGES = 20_000  # with fewer, one core does any step but the network's in seconds
OWN_LAYOUTS = {"table": table.read, "folders": tree.read}  # of users' own photos
EMBEDDINGS = "embeddings"
USERS_LAYOUTS = (*OWN_LAYOUTS, EMBEDDINGS)


@dataclass(frozen=True)
class Dataset:
    entries: list[Entry]  # sorted by id, so that nothing depends on the order of rows
    hashes: list[str]
    root: str
    classes: int | None
    sizes: Sizes | None
    skipped: list[Skipped]  # files of the user's that are no readable images
    notes: list[str]
    named: list[str]  # the ids whose label comes from the naming of a cluster

    def images(self) -> list[tuple[str, bool]]:
        """Each distinct image's hash, and whether it is trained on."""
        pairs = zip(self.hashes, self.entries, strict=True)
        trained = {image for image, entry in pairs if entry.split != "validation"}
        return [(image, image in trained) for image in sorted(set(self.hashes))]

    def fingerprint(self, part: str) -> str:
        """Of `images`, `paths`, `labels`, `truth` or `skipped`: each changes without the others."""
        if part == "skipped":
            return digest(self.skipped)
        rows = zip(self.entries, self.hashes, strict=True)
        if part == "images":
            return digest([(e.id, image, e.split == "validation") for e, image in rows])
        if part == "paths":
            return digest([(entry.path, image) for entry, image in rows])
        if part == "labels":
            return digest([*((e.id, image, e.split, e.label) for e, image in rows), *self.named])
        return digest([(entry.id, entry.truth) for entry in self.entries])


@dataclass(frozen=True)
class Survey:
    """All that the workflow needs to know of a dataset."""

    fingerprints: dict[str, str]
    root: str
    labelled: int
    unlabelled: int
    old_classes: int
    classes: int | None
    has_truth: bool
    shortfall: str | None  # how it differs from the benchmark whose layout it has


def load(
    layout: str,
    path: str,
    cache: str | Path,
    expected: dict[str, str] | None = None,
    *,
    unlabelled: Sequence[str] = (),
    literal: Sequence[str] = (),
    columns: Sequence[str] = (),
    hide: float | None = None,
    split_seed: int = 0,
    corrections: str | None = None,
) -> Dataset:
    """Read a dataset. With `expected` fingerprints, refuse one that has changed since."""
    choices = Choices(unlabelled, literal, columns, hiding=hide is not None)
    if layout == EMBEDDINGS:
        found, by_id = embeddings.read(Path(path), choices)
        entries, skipped = sorted(found.entries), list[Skipped]()
        hashes = [by_id[entry.id] for entry in entries]
    else:
        found, hashes = _images(layout, path, cache, choices)
        entries, skipped = found.entries, list(found.skipped)
    named = []
    if corrections:
        rows = user_corrections.read(Path(corrections))
        decided, unused = user_corrections.deciding(rows, entries, hashes, Path(corrections))
        entries, skipped = user_corrections.correct(entries, decided), skipped + unused
        kinds = {place: user_corrections.kind(row) for place, row in sorted(decided.items())}
        named = [entries[p].id for p, kind in kinds.items() if kind == user_corrections.BY_CLUSTER]
        kept = [p for p in range(len(entries)) if kinds.get(p) != user_corrections.EXCLUDED]
        entries, hashes = [entries[p] for p in kept], [hashes[p] for p in kept]
    notes = [*found.notes, *(_contradictions(entries, hashes) if layout in OWN_LAYOUTS else ())]
    if hide is not None:
        entries = relabel.hide_labels(entries, hide, split_seed)
    dataset = Dataset(
        entries, hashes, str(found.root), found.classes, found.sizes, sorted(skipped), notes, named
    )
    if any(dataset.fingerprint(part) != value for part, value in (expected or {}).items()):
        raise UserError(f"{path} changed while the workflow was running. Run it again.")
    return dataset


def _images(
    layout: str, path: str, cache: str | Path, choices: Choices
) -> tuple[Listing, list[str]]:
    """The listing in the order of its ids, and the files' hashes."""
    try:
        own = OWN_LAYOUTS.get(layout)
        found = own(Path(path), choices) if own else READERS[layout](Path(path))
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
    entries, known = sorted(found.entries), Path(cache, f"{digest(path)}.json")
    paths = [entry.path for entry in entries]
    if not own:  # a benchmark must be whole, but users' folders hold all sorts
        return found._replace(entries=entries), hash_files(paths, known, path)
    hashes, others = sift(paths, known, readable_cache(cache, path), path)
    entries, skipped = [e for e in entries if e.path in hashes], (*found.skipped, *others)
    if not entries:
        raise UserError(f"{path} has no readable image.{listed(list(map(': '.join, skipped)))}")
    return found._replace(entries=entries, skipped=skipped), [hashes[e.path] for e in entries]


def _contradictions(entries: list[Entry], hashes: list[str]) -> Iterator[str]:
    first: dict[str, Entry] = {}
    for entry, image in zip(entries, hashes, strict=True):
        if entry.label and (other := first.setdefault(image, entry)).label != entry.label:
            both = f"'{other.label}' and '{entry.label}'"
            yield f"{other.id} and {entry.id} are the same file, but are labelled {both}."


def looks_large(layout: str, path: str | None) -> bool:
    """Whether a dataset seems to have 20,000 images or more. This reads none of them."""
    if layout == EMBEDDINGS and path and os.path.isfile(os.path.expanduser(path)):
        return os.path.getsize(os.path.expanduser(path)) > LARGE_IMAGES * 1000
    if layout not in OWN_LAYOUTS or not path:
        return layout in BENCHMARKS and BENCHMARKS[layout].sizes.training >= LARGE_IMAGES
    path = os.path.expanduser(path)
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as lines:
            return any(islice(lines, LARGE_IMAGES, None))
    names = (name for _, *both in os.walk(path, followlinks=True) for name in chain(*both))
    return any(islice(names, LARGE_IMAGES, None))


def readable_cache(cache: str | Path, path: str) -> Path:
    return Path(cache, f"{digest(path)}-readable.json")


def survey(dataset: Dataset, layout: str) -> Survey:
    splits = [entry.split for entry in dataset.entries]
    return Survey(
        {
            part: dataset.fingerprint(part)
            for part in ("images", "paths", "labels", "truth", "skipped")
        },
        root=dataset.root,
        labelled=splits.count("labelled"),
        unlabelled=splits.count("unlabelled"),
        old_classes=len({entry.label for entry in dataset.entries if entry.split == "labelled"}),
        classes=dataset.classes,
        has_truth=any(entry.truth for entry in dataset.entries),
        shortfall=shortfall(layout, dataset.sizes),
    )
