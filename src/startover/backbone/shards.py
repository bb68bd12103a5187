"""The bank on disk: a folder of immutable shards, each listing the views that it holds."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from startover.errors import UserError
from startover.files import digest, reading
from startover.progress import log
from startover.tensors import read_about, write_tensors

SUFFIX = ".safetensors"


class Shard(NamedTuple):
    path: Path
    views: list[tuple[str, int]]  # (image hash, view number) of each row
    shape: tuple[int, int]  # (T, D) of a view
    normed_offset: int
    cls_offset: int


class Location(NamedTuple):
    """Where each view lies: (images, views) arrays of shard number (-1: nowhere) and row."""

    shards: list[Shard]
    shard: np.ndarray
    row: np.ndarray


def view_bytes(shape: tuple[int, int]) -> int:
    """The size of one view: (T, D) tokens in float16, and the CLS token in float32."""
    tokens, width = shape
    return (2 * tokens + 4) * width


def write_shard(
    bank: Path, views: Sequence[tuple[str, int]], normed: np.ndarray, cls: np.ndarray
) -> None:
    path = bank / f"{digest(views)}{SUFFIX}"
    write_tensors(path, {"normed": normed, "cls": cls}, {"views": views})


def open_shard(path: Path) -> Shard:
    views = read_about(path)["views"]  # also checks the file's length against its header
    with reading(path), path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(length))
    normed, cls = (8 + length + header[name]["data_offsets"][0] for name in ("normed", "cls"))
    _, tokens, width = header["normed"]["shape"]
    return Shard(path, views, (tokens, width), normed, cls)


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


def read_view(shard: Shard, row: int, normed: np.ndarray, cls: np.ndarray) -> None:
    """Read one view into these buffers. Unlike a memory map, this leaves nothing resident."""
    with reading(shard.path), open(shard.path, "rb", buffering=0) as file:
        for offset, buffer in (shard.normed_offset, normed), (shard.cls_offset, cls):
            file.seek(offset + row * buffer.nbytes)
            if file.readinto(buffer.data) != buffer.nbytes:
                raise ValueError("it ends too early")
