"""Views: crops of an image that depend on its content and the view's number alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch

from startover.backbone.tokens import Tokens
from startover.bank.framing import STEPS, framed
from startover.bank.rotation import Rotation


class Request(NamedTuple):
    """A batch: view number `views[i]` of the source's image `images[i]`."""

    images: np.ndarray
    views: np.ndarray
    position: int = 0  # how far the source's rotation has moved on


class Source(Protocol):
    """Where training gets its tokens: the bank, or live views."""

    rotation: Rotation
    device: torch.device

    def stream(self, requests: Iterable[Request]) -> Iterator[Tokens]:
        """One batch per request. A batch is valid until the next one is taken."""


@dataclass(frozen=True)
class Cropper:
    """View 0 is the centre crop or the `whole` image. The odd ones are mirrored."""

    size: int
    flip: bool
    upright: bool
    profiles: bool = True  # whether colour profiles are applied
    whole: bool = False

    def frames(self, pixels: np.ndarray, views: Iterable[int]) -> np.ndarray:
        """(V, size, size, 3): these views of the whole image."""
        found = ((framed(pixels, self.size, view), self.flip and view % 2) for view in views)
        return np.stack([each[:, ::-1] if mirrored else each for each, mirrored in found])

    def place(self, image: str, view: int) -> tuple[float, float, bool]:
        """How far down and across its range the crop lies, and whether it is mirrored."""
        down = (int(image[:8], 16) / 2**32 + view * STEPS[0]) % 1
        across = (int(image[8:16], 16) / 2**32 + view * STEPS[1]) % 1
        return down, across, view % 2 == 1

    def crop(self, pixels: torch.Tensor, image: str, view: int) -> torch.Tensor:
        """(size, size, 3) out of (H, W, 3) pixels, on their device."""
        spare_rows, spare_columns = pixels.shape[0] - self.size, pixels.shape[1] - self.size
        if view == 0:
            top, left, mirrored = round(spare_rows / 2), round(spare_columns / 2), False
        else:
            down, across, mirrored = self.place(image, view)
            top, left = int(down * (spare_rows + 1)), int(across * (spare_columns + 1))
        crop = pixels[top : top + self.size, left : left + self.size]
        return crop.flip(1) if mirrored and self.flip else crop
