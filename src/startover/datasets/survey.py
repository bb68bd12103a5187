"""Reading a dataset, and fingerprints of its parts, by which the workflow notices any change."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from startover.datasets import digits, embeddings, relabel, table, tree
from startover.datasets.benchmarks.catalogue import BENCHMARKS, shortfall
from startover.datasets.boxes import listing
from startover.datasets.classes import Choices
from startover.datasets.correction_rows import read_actions
from startover.datasets.corrections import Images, apply, corrected
from startover.datasets.entries import Entry, Listing, Sizes, Skipped
from startover.datasets.hashes import hash_files
from startover.datasets.log import BY_CLUSTER, CHECKED, KEPT
from startover.datasets.readable import Source, sift
from startover.errors import UserError, listed
from startover.io.files import digest

READERS: dict[str, Callable[[Path], Listing]] = {
    **{layout: benchmark.read for layout, benchmark in BENCHMARKS.items()},
    "digits": digits.read,
}
LARGE_IMAGES = 20_000  # with fewer, one core does any step but the network's in seconds
EMBEDDINGS, BOXES = "embeddings", "boxes"
OWN_LAYOUTS = {"table": table.read, "folders": tree.read, BOXES: listing.read}  # of users' photos
USERS_LAYOUTS = (*OWN_LAYOUTS, EMBEDDINGS)
FROM_CLUSTERS = (BY_CLUSTER, CHECKED, KEPT)  # such labels repeat what the model had grouped
PARTS = ("images", "tests", "paths", "labels", "truth", "skipped")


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
    whole: list[tuple[Entry, str]]  # with their hashes, before `hide` and `long_tail` left any out
    tests: list[tuple[Entry, str]]

    def images(self, *, test: bool = False) -> list[tuple[str, bool]]:
        """Each distinct image's hash, and whether it may be trained on."""
        pairs = self.tests if test else self.whole
        trained = {image for entry, image in pairs if entry.split in ("labelled", "unlabelled")}
        return [(image, image in trained) for image in sorted({image for _, image in pairs})]

    def fingerprint(self, part: str) -> str:
        """Of one of `PARTS`: each changes without the others."""
        if part == "skipped":
            return digest(self.skipped)
        rows = zip(self.entries, self.hashes, strict=True)
        if part == "images":
            return digest([(e.id, image, e.split == "validation") for e, image in self.whole])
        if part == "tests":
            return digest([(entry.id, image) for entry, image in self.tests])
        if part == "paths":
            return digest([(entry.path, image) for entry, image in rows])
        if part == "labels":
            return digest([*((e.id, image, e.split, e.label) for e, image in rows), *self.named])
        return digest(self.truths())

    def truths(self) -> list[tuple[str, str]]:
        entries = (*self.entries, *(entry for entry, _ in self.tests))
        return [(entry.id, entry.truth) for entry in entries if entry.truth]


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
    whole: int  # training images, before `long_tail` left any out
    tests: int
    is_scored: bool  # whether any image has a hidden label, one of the test split included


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
    long_tail: float | None = None,
    corrections: str | None = None,
) -> Dataset:
    """Read a dataset. With `expected` fingerprints, refuse one that has changed since."""
    choices = Choices(unlabelled, literal, columns, hiding=hide is not None)
    if layout == EMBEDDINGS:
        found, by_id = embeddings.read(Path(path), choices)
    else:
        found, by_id = _images(layout, path, cache, choices)
    entries, skipped = sorted(found.entries), list(found.skipped)
    hashes = [by_id[entry.id] for entry in entries]
    named = []
    if corrections:
        file = Path(corrections)
        images = Images(entries, hashes, file.parent, embedded=layout == EMBEDDINGS)
        said = apply(read_actions(file), images)
        named = [e.id for e, how in zip(entries, said.sources, strict=True) if how in FROM_CLUSTERS]
        cause = f"{file.name.lstrip('.')} names it, but the dataset has no such image"
        skipped += dict.fromkeys(
            Skipped(item.path, cause) for item in said.absent if not item.content
        )
        entries = corrected(entries, said)
        hashes = [by_id[entry.id] for entry in entries]
    notes = [*found.notes, *(_contradictions(entries, hashes) if layout in OWN_LAYOUTS else ())]
    whole, tests = ([(e, by_id[e.id]) for e in each] for each in (entries, sorted(found.tests)))
    if hide is not None:
        entries = relabel.hide_labels(entries, hide, split_seed)
    if long_tail is not None:
        entries = relabel.long_tail(entries, long_tail, split_seed)
    # A validation image's label may be known only if its class is.
    old = {entry.label for entry in entries if entry.split == "labelled"}
    entries = [entry for entry in entries if entry.split != "validation" or entry.label in old]
    hashes, about = [by_id[e.id] for e in entries], (str(found.root), found.classes, found.sizes)
    dataset = Dataset(entries, hashes, *about, sorted(skipped), notes, named, whole, tests)
    if any(dataset.fingerprint(part) != value for part, value in (expected or {}).items()):
        raise UserError(f"{path} changed while the workflow was running. Run it again.")
    return dataset


def _images(
    layout: str, path: str, cache: str | Path, choices: Choices
) -> tuple[Listing, dict[str, str]]:
    """The listing, and the hash of each id's file."""
    try:
        own = OWN_LAYOUTS.get(layout)
        found = own(Path(path), choices) if own else READERS[layout](Path(path))
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
    paths = {entry.id: entry.path for entry in sorted([*found.entries, *found.tests])}
    files, known = list(paths.values()), Path(cache, f"{digest(path)}.json")
    if not own:  # a benchmark must be whole, but users' folders hold all sorts
        return found, dict(zip(paths, hash_files(files, known, path), strict=True))
    sources = {id_: Source(file, found.boxes.get(id_)) for id_, file in paths.items()}
    hashes, others = sift(list(sources.values()), known, readable_cache(cache, path), path)
    entries, tests = (
        [e for e in each if sources[e.id] in hashes] for each in (found.entries, found.tests)
    )
    found = found._replace(entries=entries, tests=tuple(tests), skipped=(*found.skipped, *others))
    if not entries:
        raise UserError(
            f"{path} has no readable image.{listed(list(map(': '.join, found.skipped)))}"
        )
    return found, {id_: hashes[source] for id_, source in sources.items() if source in hashes}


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
    if layout == BOXES and os.path.isfile(path):
        if path.lower().endswith(".json"):
            return os.path.getsize(path) > LARGE_IMAGES * 150
        path = os.path.dirname(os.path.abspath(path))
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
        {part: dataset.fingerprint(part) for part in PARTS},
        root=dataset.root,
        labelled=splits.count("labelled"),
        unlabelled=splits.count("unlabelled"),
        old_classes=len({entry.label for entry in dataset.entries if entry.split == "labelled"}),
        classes=dataset.classes,
        has_truth=any(entry.truth for entry in dataset.entries),
        shortfall=shortfall(layout, dataset.sizes),
        whole=sum(entry.split != "validation" for entry, _ in dataset.whole),
        tests=len(dataset.tests),
        is_scored=bool(dataset.truths()),
    )


def published_survey(layout: str, path: str) -> Survey:
    """Of a benchmark that is yet to be downloaded, as far as planning needs it."""
    size, tests, classes = BENCHMARKS[layout].sizes
    unknown, labelled = dict.fromkeys(PARTS, ""), size // 4
    return Survey(
        unknown,
        path,
        labelled,
        size - labelled,
        classes // 2,
        classes,
        True,
        None,
        size,
        tests,
        True,
    )
