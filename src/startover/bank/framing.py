"""Views that together show all of an image. They depend on its pixels alone."""

import numpy as np
from PIL import Image

# Steps of the R2 sequence: every prefix of it covers the unit square evenly, so a bank
# that grows stays evenly spread.
PLASTIC_NUMBER = 1.324717957244746
STEPS = np.array([1 / PLASTIC_NUMBER, 1 / PLASTIC_NUMBER**2])
WHOLE_EVERY = 3  # views
LEAST_FILLED = 0.5  # of the square's side; a longer image is squeezed to that
SHIFT = 1 / 8  # of a side, by which the later views differ
CELL = 4  # pixels, within which noise averages out


def framed(pixels: np.ndarray, size: int, view: int) -> np.ndarray:
    """(size, size, 3) out of (H, W, 3) pixels: all of them, or a square where the detail lies."""
    shape, place = np.array(pixels.shape[:2]), view * STEPS % 1
    if view % WHOLE_EVERY == 0:
        spare = (SHIFT * shape * (view > 0)).astype(int)
        start = (place * (spare + 1)).astype(int)
        return _fitted(pixels[tuple(map(slice, start, start + shape - spare))], size)
    centre = centre_of_detail(pixels) + (view > 1) * SHIFT * size * (2 * place - 1)
    top, left = (centre - size / 2).round().clip(0, shape - size).astype(int)
    return pixels[top : top + size, left : left + size]


def _fitted(pixels: np.ndarray, size: int) -> np.ndarray:
    """In its own shape, on a ground of its mean colour."""
    shares = (np.array(pixels.shape[:2]) / max(pixels.shape[:2])).clip(LEAST_FILLED)
    height, width = (size * shares).round().astype(int).tolist()
    image = Image.fromarray(pixels).resize((width, height), Image.Resampling.BICUBIC)
    square = Image.new(
        "RGB", (size, size), image.resize((1, 1), Image.Resampling.BOX).getpixel((0, 0))
    )
    square.paste(image, ((size - width) // 2, (size - height) // 2))
    return np.asarray(square)


def centre_of_detail(pixels: np.ndarray) -> np.ndarray:
    """The mean row and column, weighted by the squared change of brightness."""
    cells = np.asarray(Image.fromarray(pixels).reduce(CELL), np.float32).mean(axis=2)
    detail = np.diff(cells, axis=0)[:, 1:] ** 2 + np.diff(cells, axis=1)[1:] ** 2 + 1e-6
    profiles = detail.sum(axis=1), detail.sum(axis=0)
    return CELL * np.array([np.average(np.arange(len(p)) + 1.25, weights=p) for p in profiles])
