"""The bank on disk: a folder of immutable shards, each listing the views that it holds."""

import json
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from startover.digests import views_digest
from startover.errors import UserError
from startover.io.files import FORMAT_KEY, digest, reading
from startover.io.tensors import read_about, write_tensors
from startover.runtime.progress import log

# Raise it with any change of what the decoders make of a file.
BANK_VERSION = 2
# The digests of code that makes the very views of that version, as a test of known tokens shows.
# Any other code has a bank of its own.
SAME_VIEWS = ("671d91a491fe",)
# A bank of version 1 is named after a digest of the code that made it.
EARLIER_CODES = ("3e0566f77b99",)
SUFFIX = ".safetensors"
EXTRA_ROWS = 8  # of a packed view, for its ranges and its CLS token
GAP_BYTES = 2**20  # a disk reads so much in the time that it takes to skip it
MOST_BUFFERS = 1024  # that the system fills in one call


class Shard(NamedTuple):
    path: Path
    views: list[tuple[str, int]]  # (image hash, view number) of each row
    shape: tuple[int, int]  # of a packed view
    offset: int
    layers: tuple[int, int]  # the offset of the earlier layers' summaries, and the length of one


class Location(NamedTuple):
    """Where each view lies: (images, views) arrays of shard number (-1: nowhere) and row."""

    shards: list[Shard]
    shard: np.ndarray
    row: np.ndarray


def edited_views() -> str:
    """The digest of the code that makes views. Empty if they are those of `BANK_VERSION`."""
    return "" if views_digest() in SAME_VIEWS else views_digest()


def present_version() -> int | str:
    return f"{BANK_VERSION} {edited_views()}" if edited_views() else BANK_VERSION


def bank_name(backbone: str, cropper: Mapping[str, Any], version: int | str = BANK_VERSION) -> str:
    """Names all that decides a view's tokens, apart from its image and its number."""
    size = cropper["size"]
    return f"{backbone}-{size}-{digest([{'name': backbone, 'image_size': size}, cropper, version])}"


def view_bytes(shape: tuple[int, int]) -> int:
    """The size of a packed view of (T, D) tokens."""
    tokens, width = shape
    return (tokens + EXTRA_ROWS) * width


def write_shard(
    bank: Path,
    views: Sequence[tuple[str, int]],
    packed: np.ndarray,
    layers: np.ndarray | None = None,
) -> None:
    """Rows are stored by view number, so that one view of many images is one read."""
    order = sorted(range(len(views)), key=lambda row: views[row][::-1])
    about = {"views": [views[row] for row in order], FORMAT_KEY: BANK_VERSION}
    arrays = {"packed": packed[order]}
    arrays |= {"layers": layers[order]} if layers is not None and layers.size else {}
    write_tensors(bank / f"{digest(about)}{SUFFIX}", arrays, about)


def open_shard(path: Path) -> Shard:
    views = read_about(path)["views"]  # also checks the file's length against its header
    with reading(path, KeyError), path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(length))
        packed, layers = header["packed"], header.get("layers", {"data_offsets": [0], "shape": [0]})
    starts = [8 + length + each["data_offsets"][0] for each in (packed, layers)]
    return Shard(
        path, views, tuple(packed["shape"][1:]), starts[0], (starts[1], layers["shape"][-1])
    )


def _whole_shards(bank: Path) -> Iterator[Shard]:
    for path in sorted(bank.glob(f"*{SUFFIX}")):
        try:
            yield open_shard(path)
        except UserError as error:
            log.warning(f"Ignoring the damaged shard {path}: {error.__cause__}")


def locate(bank: Path, images: Sequence[str], views: int) -> Location:
    """Find views 0 to `views` - 1 of the images with these hashes, which may repeat."""
    unique, inverse = np.unique(images, return_inverse=True)
    position = {image: index for index, image in enumerate(unique.tolist())}
    numbers, rows = np.full((2, len(unique), views), -1, np.int32)
    shards: list[Shard] = []
    for shard in _whole_shards(bank):
        found = [
            (position[image], view, row)
            for row, (image, view) in enumerate(shard.views)
            if view < views and image in position
        ]
        if found:
            index, view, row = np.array(found).T
            numbers[index, view], rows[index, view] = len(shards), row
            shards.append(shard._replace(views=[]))
    return Location(shards, numbers[inverse], rows[inverse])


def read_rows(shard: Shard, rows: np.ndarray, buffers: Sequence[np.ndarray]) -> None:
    """Read each row into its buffer. Rows that lie near each other take one call of the system."""
    size = math.prod(shard.shape)
    skipped = np.empty(GAP_BYTES, np.int8)
    runs: list[tuple[int, list[np.ndarray]]] = []  # each one's first row, and what it fills
    end = 0
    for at in np.argsort(rows).tolist():
        gap = (int(rows[at]) - end) * size
        if runs and 0 <= gap <= GAP_BYTES and len(runs[-1][1]) + 2 <= MOST_BUFFERS:
            runs[-1][1].extend([skipped[:gap], buffers[at]] if gap else [buffers[at]])
        else:
            runs.append((int(rows[at]), [buffers[at]]))
        end = int(rows[at]) + 1
    with reading(shard.path), shard.path.open("rb", buffering=0) as file:
        for first, targets in runs:
            count = os.preadv(file.fileno(), [t.data for t in targets], shard.offset + first * size)
            if count != sum(target.nbytes for target in targets):
                raise ValueError("it ends too early")


def layers_of(shard: Shard) -> Shard:
    """Its summaries of earlier layers, which are in float16, as a shard of their bytes."""
    return shard._replace(offset=shard.layers[0], shape=(1, 2 * shard.layers[1]))
