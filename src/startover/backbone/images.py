"""Decoding an image file into RGB pixels."""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from startover.errors import UserError
from startover.files import content_hash

MAX_PIXELS = 300_000_000  # the largest phone sensors make 200 million
MAX_ASPECT = 8  # of a longer strip only the middle is used
CROP_SHARE = 0.875

# Pillow refuses twice its limit, and only warns in between.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2


class ImageFile(NamedTuple):
    hash: str
    path: str


def decode(file: ImageFile, *, upright: bool) -> Image.Image:
    """The image in RGB, on white where it is transparent. `upright` applies EXIF rotation."""
    try:
        content = Path(file.path).read_bytes()
        image: Image.Image = Image.open(io.BytesIO(content))
        image.load()
        if upright:
            ImageOps.exif_transpose(image, in_place=True)
    except Image.UnidentifiedImageError as error:
        raise UserError(f"{file.path}: not an image in a format that Pillow reads") from error
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        raise UserError(f"{file.path}: {error}") from error
    if content_hash(content) != file.hash:
        raise UserError(f"{file.path}: changed while the workflow was running; run it again")
    if image.mode.startswith("I;16"):  # `convert` would clip these to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def load_pixels(file: ImageFile, size: int, *, upright: bool) -> np.ndarray:
    """(H, W, 3) uint8 pixels whose shorter side is a seventh longer than a crop of `size`."""
    image = decode(file, upright=upright)
    shorter = min(image.size)
    width, height = (min(side, MAX_ASPECT * shorter) for side in image.size)
    left, top = (image.width - width) // 2, (image.height - height) // 2
    target = int(size / CROP_SHARE)
    resized = image.resize(
        (target * width // shorter, target * height // shorter),
        Image.Resampling.BICUBIC,
        box=(left, top, left + width, top + height),
    )
    return np.array(resized)
