"""Reading with libvips, which holds only a strip of the image at a time and forgives flaws."""

from typing import Any

import numpy as np
from PIL import Image

from startover.io.contrast import eight_bits, picture

SHORTER_SIDE = 1024  # that is kept at least, if nothing else is asked for


def open_with_vips(path: str, **options: Any) -> Any:
    import pyvips

    pyvips.cache_set_max(0)
    try:
        # From a source, because libvips takes brackets in a file's name for options.
        source = pyvips.Source.new_from_file(path)
        image = pyvips.Image.new_from_source(source, "", access="sequential", **options)
    except pyvips.Error as error:
        raise ValueError("not an image in a format that we can read") from error
    if not image.get("vips-loader").startswith(("png", "jpeg", "tiff")):
        raise ValueError("not an image in a format that we can read")
    return image


def shrinkage(width: int, height: int, least: int | None) -> int:
    return max(1, min(width, height) // (2 * (least or SHORTER_SIDE)))


def pixels_of(image: Any, least: int | None) -> np.ndarray:
    """(H, W, bands) of a libvips image, shrunk by a whole factor."""
    factor = shrinkage(image.width, image.height, least)
    if factor > 1:  # a mean would spread a float's NaN
        image = (image.subsample if image.format == "float" else image.shrink)(factor, factor)
    return np.atleast_3d(image.numpy())


def inks(pixels: np.ndarray) -> Image.Image:
    return Image.frombytes("CMYK", pixels.shape[1::-1], eight_bits(pixels[..., :4]).tobytes())


def read(path: str, least: int | None) -> Image.Image:
    """A JPEG or PNG, in 8 bits."""
    image = open_with_vips(path, unlimited=True)  # of metadata
    pixels = pixels_of(image, least)
    if not np.ptp(pixels[len(pixels) // 2 :]) and _is_cut(path):
        raise ValueError("image file is truncated, and lacks half of its picture or more")
    return inks(pixels) if image.interpretation == "cmyk" else picture(pixels)


def _is_cut(path: str) -> bool:
    import pyvips

    try:
        open_with_vips(path, fail_on="truncated").avg()
    except pyvips.Error:
        return True
    return False
