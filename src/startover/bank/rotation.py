"""Which views a training holds at each moment, when they do not all fit in its memory.

The views enter in a fixed sequence: two of every image, then the next two of every image, and so
on. The window is a stretch of that sequence, which moves from its start to its end while the
training runs. So each view is read once, and is used many times before it leaves.

A window that cannot hold every image goes round several times, because a model that meets only a
part of the images for many epochs fits that part, and forgets the rest.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

LEAST_PIECES = 16  # in a window, so that it changes gradually
LONGEST_ABSENCE = 5  # epochs for which an image may be out of the window


class Piece(NamedTuple):
    """Views that enter the window together."""

    position: int  # from which they are held
    slot: int  # the window's row for the first of them
    images: np.ndarray
    views: np.ndarray


class Rotation:
    """`order` lists the images as they are stored. `room` and `piece` are numbers of views.

    Positions count entries: an entry is two views of an image or, if everything fits, all of them.
    """

    def __init__(
        self,
        order: np.ndarray,
        views: int,
        room: int | None = None,
        piece: int = 256,
        epochs: int = 1,
    ) -> None:
        self.order, self.views, images = order, views, len(order)
        if room is None or images * views <= room:
            self.entry, self.length, self.travel = views, images, 0
            self.piece = max(1, piece // views)
            return
        self.entry, self.piece = 2, max(1, min(piece, room // LEAST_PIECES) // 2)
        self.length = max(1, room // 2 // self.piece) * self.piece
        turns = math.ceil(views / 2)  # an odd last view enters with view 0 again
        turns = max(turns, math.ceil(epochs * (1 - self.length / images) / LONGEST_ABSENCE))
        entries = images * turns
        # A window that lacks some images goes full circle. Otherwise those at the two ends of
        # the sequence would be held for less time than the others.
        self.travel = entries if self.length < images else entries - self.length

    @property
    def slots(self) -> int:
        return self.length * self.entry

    def position(self, share: float) -> int:
        """Where the window begins once this share of the training is done."""
        stops = math.ceil(self.travel / self.piece) + 1
        return min(self.travel, int(share * stops) * self.piece)

    def held(self, position: int) -> tuple[np.ndarray, np.ndarray]:
        """Of each image: its earliest view in the window, and how many it has there in a row."""
        places = np.empty_like(self.order)
        places[self.order] = np.arange(len(places))
        begin, end = (-((places - at) // len(places)) for at in (position, position + self.length))
        return self.entry * begin % self.views, np.minimum(self.entry * (end - begin), self.views)

    def pieces(self, position: int) -> Iterator[Piece]:
        """All that the window holds at this position, and then all that enters later."""
        end, at = self.travel + self.length, position
        while at < end:
            stop = min(end, (at // self.piece + 1) * self.piece)
            if at < position + self.length:
                stop = min(stop, position + self.length)
            turns, places = np.divmod(np.arange(at, stop), len(self.order))
            views = (self.entry * turns[:, None] + np.arange(self.entry)) % self.views
            images = self.order[places].repeat(self.entry)
            yield Piece(stop - self.length, at % self.length * self.entry, images, views.ravel())
            at = stop
