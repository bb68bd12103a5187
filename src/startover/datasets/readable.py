"""Finding the files that do not decode. One that did is not decoded again."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from startover.datasets.entries import Skipped
from startover.datasets.hashes import hash_files
from startover.errors import UserError
from startover.io.boxes import Box, with_box
from startover.io.files import read_json, write_json
from startover.io.images import ImageFile, check_header, reduced
from startover.runtime.progress import Progress

CHECKED_SIZE = 32
LONG_FILE_BYTES = 2**25


class Source(NamedTuple):
    """Of an image: a file, or a box in it."""

    path: str
    box: Box | None = None


def sift(
    sources: Sequence[Source], hash_cache: Path, readable_cache: Path, origin: str
) -> tuple[dict[Source, str], list[Skipped]]:
    """The hash of each readable image, and the other files with the cause."""
    paths = list(dict.fromkeys(source.path for source in sources))
    refused = too_much_to_read(paths)
    paths = [path for path in paths if path not in refused]
    photos = dict(zip(paths, hash_files(paths, hash_cache, origin), strict=True))
    files = {
        source: ImageFile(with_box(photos[source.path], source.box), source.path)
        for source in sources
        if source.path in photos
    }
    causes = unreadable(files.values(), readable_cache)
    refused |= {file.path: causes[file.hash] for file in files.values() if file.hash in causes}
    hashes = {source: file.hash for source, file in files.items() if file.hash not in causes}
    return hashes, list(map(Skipped._make, refused.items()))


def too_much_to_read(paths: Iterable[str]) -> dict[str, str]:
    """The cause for each long file that its header refuses, which spares hashing it."""
    causes = {}
    for path in paths:
        try:
            if os.path.isfile(path) and os.path.getsize(path) > LONG_FILE_BYTES:
                check_header(path)
        except UserError as error:
            causes[path] = str(error).removeprefix(f"{path}: ")
    return causes


def unreadable(files: Iterable[ImageFile], cache: Path) -> dict[str, str]:
    """The cause for each hash whose file is no image."""
    try:
        good = set(read_json(cache)["readable"])
    except UserError:
        good = set()
    unknown = list({file.hash: file for file in files if file.hash not in good}.values())
    progress, causes = Progress(len(unknown), "images checked"), {}
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        for file, cause in zip(unknown, pool.map(_cause, unknown), strict=True):
            if cause:
                causes[file.hash] = cause
            progress.advance()
    if len(causes) < len(unknown):
        write_json(cache, {"readable": sorted(good | {f.hash for f in unknown} - causes.keys())})
    return causes


def _cause(file: ImageFile) -> str | None:
    try:
        reduced(file, CHECKED_SIZE, upright=True)
    except UserError as error:
        return str(error).removeprefix(f"{file.path}: ")
    return None
