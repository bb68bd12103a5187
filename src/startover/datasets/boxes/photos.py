"""What the formats share: a photo with its marks, their errors, and boxes given in pixels."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from startover.errors import UserError
from startover.io.boxes import Box, between
from startover.io.images import stored_shape

MOST_BYTES = 2**31
# By EXIF's orientation: whether x and y change places, and whether each then runs backwards.
TURNS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


class Mark(NamedTuple):
    box: Box | None  # None if nothing of it lies in the photo
    label: str
    record: Any  # the part of the document that holds it


class Photo(NamedTuple):
    path: str
    marks: list[Mark]
    problem: str = ""  # why it may have no marks


class Change(NamedTuple):
    label: str | None  # None removes the box
    confidence: float


class Document(Protocol):
    file: Path
    photos: list[Photo]

    def changed(self, changes: Sequence[tuple[Mark, Change]]) -> Mapping[Path, bytes]:
        """The files' new contents. Call it once."""


@contextmanager
def understanding(place: object, kind: str) -> Iterator[None]:
    """Turn a file that breaks its format into a message that names it."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot read {place}: {error.strerror}.") from error
    except KeyError as error:
        raise UserError(f"{place} is not in {kind} format: it lacks {error}.") from error
    except (ValueError, TypeError, AttributeError, SyntaxError, RecursionError) as error:
        raise UserError(f"{place} is not in {kind} format: {error}.") from error


def content_of(file: Path) -> bytes:
    if file.stat().st_size > MOST_BYTES:
        raise UserError(f"{file} is larger than 2 GiB, the limit for a file of boxes.")
    return file.read_bytes()


def json_bytes(document: Any) -> bytes:
    return json.dumps(document, indent=1).encode() + b"\n"


def numbers(values: Any, count: int | None = None) -> list[float]:
    found = list(map(float, values))
    if count not in (None, len(found)) or not all(map(math.isfinite, found)):
        raise ValueError(f"{values} is no box")
    return found


def around(points: Sequence[float]) -> tuple[float, float, float, float]:
    """The corners of the box around x, y, x, y and so on."""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])


def shares(values: Any) -> list[float]:
    found = numbers(values)
    if not all(-1 <= each <= 1.5 for each in found):
        raise ValueError(f"{values} must be shares of the photo's sides, and not pixels")
    return found


def in_shares(values: Any) -> Box | None:
    """From left, top, width and height, as shares of the photo's sides."""
    left, top, width, height = numbers(shares(values), 4)
    return between(left, top, left + width, top + height)


class Frame:
    """The pixels in which a file gives a photo's boxes: those of its `stated` size, if it has one.

    They are the upright photo's, unless that size shows that they are the stored, sideways one's.
    """

    def __init__(self, path: str, stated: Sequence[Any]) -> None:
        self.size, self.turn = [float(side or 0) for side in stated], None
        with suppress(UserError):  # an unreadable photo is listed later
            stored, orientation = stored_shape(path)
            if not all(self.size):
                self.size = list(stored[::-1] if orientation in TURNS else stored)
            elif (self.size[0] - self.size[1]) * (stored[0] - stored[1]) > 0:
                self.turn = TURNS.get(orientation)

    def box(self, left: float, top: float, right: float, bottom: float) -> Box | None:
        width, height = (side or max(right, bottom, 1) for side in self.size)
        xs, ys = (left / width, right / width), (top / height, bottom / height)
        if self.turn:
            xs, ys = (
                (1 - ends[0], 1 - ends[1]) if backwards else ends
                for ends, backwards in zip((ys, xs), self.turn, strict=True)
            )
        return between(xs[0], ys[0], xs[1], ys[1])


class Numbering:
    """The numbers of a file's classes. A further name gets the next free one."""

    def __init__(self, names: Mapping[int, str], first: int = 0) -> None:
        self.names, self.first = dict(names), first
        self._numbers = {name: number for number, name in reversed(self.names.items())}

    def __call__(self, name: str) -> int:
        if name not in self._numbers:
            self._numbers[name] = max(self.names, default=self.first - 1) + 1
            self.names[self._numbers[name]] = name
        return self._numbers[name]
