"""A box in a photo. Its hash is the photo's with its place, so it goes wherever an image does."""

import math
from typing import Any, NamedTuple

MARK = "@"
CONTEXT = 1.2  # the side of the square that is looked at, by the box's longer side


class Box(NamedTuple):
    """In shares of the upright photo's width and height."""

    left: float
    top: float
    width: float
    height: float

    def __str__(self) -> str:
        return " ".join(f"{share:.4f}" for share in self)

    def corners(self, size: tuple[int, int]) -> tuple[float, float, float, float]:
        """Left, top, right and bottom, in the pixels of a photo of this size."""
        left, top = self.left * size[0], self.top * size[1]
        return left, top, left + self.width * size[0], top + self.height * size[1]

    def square(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        """The corners of the square around it, as far as that lies in the photo."""
        left, top, right, bottom = self.corners(size)
        x, y = (left + right) / 2, (top + bottom) / 2
        reach = max(1, CONTEXT / 2 * max(right - left, bottom - top))
        start = max(0, math.floor(x - reach)), max(0, math.floor(y - reach))
        return *start, min(size[0], math.ceil(x + reach)), min(size[1], math.ceil(y + reach))


WHOLE = Box(0, 0, 1, 1)


def between(left: float, top: float, right: float, bottom: float) -> Box | None:
    """The part of the photo between these corners, in either order. None if there is none."""
    (left, right), (top, bottom) = (
        sorted(round(min(max(0.0, end), 1), 4) for end in ends)
        for ends in ((left, right), (top, bottom))
    )
    box = Box(left, top, round(right - left, 4), round(bottom - top, 4))
    return box if box.width > 0 and box.height > 0 else None


def with_box(photo: str, box: Box | None) -> str:
    return f"{photo}{MARK}{str(box).replace(' ', '_')}" if box else photo


def box_of(image: str) -> Box | None:
    place = image.partition(MARK)[2]
    return Box(*map(float, place.split("_"))) if place else None


def photo_of(image: str) -> str:
    return image.partition(MARK)[0]


def box_column(hashes: Any) -> dict[str, Any]:
    """The column `box` for a table's column of hashes, if those are of boxes."""
    if not len(hashes) or MARK not in hashes.iloc[0]:
        return {}
    return {"box": hashes.str.partition(MARK)[2].str.replace("_", " ")}
