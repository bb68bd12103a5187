"""Scientific TIFF files: tifffile says what their pages and samples are, and libvips reads them."""

import math
from typing import Any

import numpy as np
from PIL import Image

from startover.io import streamed
from startover.io.contrast import overlay, picture

MOST_PLANES = 64  # of a stack, evenly spread
MOST_WIDE_BYTES = 2**29  # of a page in 64 bits, which libvips cannot read and tifffile reads whole
GREY, CMYK = (0, 1), 5  # TIFF's photometric interpretations
QUARTER_TURNS = {3: 2, 6: -1, 8: 1}  # by orientation


def _opened(path: str) -> Any:
    import tifffile

    return tifffile.TiffFile(path)


def size_of(path: str) -> tuple[int, int] | None:
    """None if the file is no TIFF."""
    try:
        with _opened(path) as file:
            return file.pages.first.imagewidth, file.pages.first.imagelength
    except Exception:  # tifffile raises many kinds on other files
        return None


def is_plain(path: str) -> bool:
    """Whether it is one picture in 8 bits."""
    with _opened(path) as file:
        page = file.pages.first
        return _pages(file) == [[0]] and page.bitspersample <= 8 and _has_colours(page)


def _has_colours(page: Any) -> bool:
    """Whether its samples are grey or colours, with at most an alpha, and not measurements."""
    return len(page.extrasamples) < 2 and (all(page.extrasamples) or page.photometric not in GREY)


def _pages(file: Any) -> list[list[int]]:
    """The pages of each channel: those along its depth, at its first time."""
    series, page = file.series[0], file.pages.first
    if page.is_reduced:
        raise ValueError("its first image is only a preview; export it as JPEG")
    count = len(series.axes) - len(page.axes)
    # Unnamed grey pages are channels, unless they are those of a scanned document.
    unnamed = "Q" + "I" * (page.bitspersample > 8) if page.samplesperpixel == 1 else ""
    axes = ["C" if axis in unnamed else axis for axis in series.axes[:count]]
    numbers = np.arange(math.prod(series.shape[:count])).reshape(series.shape[:count])
    kept = [axes.index(axis) for axis in "CZ" if axis in axes]
    numbers = np.moveaxis(numbers, kept, range(len(kept)))
    numbers = numbers.reshape(*numbers.shape[: len(kept)], -1)[..., 0]
    grid = numbers.reshape(len(numbers) if "C" in axes else 1, -1)
    return grid[:MOST_PLANES, :: math.ceil(grid.size / MOST_PLANES)].tolist()


def read(path: str, least: int | None) -> Image.Image:
    """In 8 bits. Of a stack along the depth, each pixel's largest value is shown."""
    with _opened(path) as file:
        page, channels = file.pages.first, _pages(file)
        stacks = ([_plane(path, file, number, least) for number in each] for each in channels)
        pixels = np.dstack([np.max(stack, axis=0) for stack in stacks])
        turns = QUARTER_TURNS.get(page.tags.valueof("Orientation"), 0)
    pixels = np.ascontiguousarray(np.rot90(pixels, turns))
    if page.photometric == CMYK:
        return streamed.inks(pixels)
    return picture(pixels) if len(channels) == 1 and _has_colours(page) else overlay(pixels)


def _plane(path: str, file: Any, number: int, least: int | None) -> np.ndarray:
    page = file.pages.first
    if page.bitspersample <= 32:
        return streamed.pixels_of(streamed.open_with_vips(path, page=number), least)
    if page.nbytes > MOST_WIDE_BYTES:
        raise ValueError("larger than the limit of 512 MiB for a page of 64-bit values")
    values = file.pages[number].asarray()
    values = np.moveaxis(values, 0, 2) if page.axes[0] == "S" else np.atleast_3d(values)
    step = streamed.shrinkage(values.shape[1], len(values), least)
    return values[::step, ::step].copy()
