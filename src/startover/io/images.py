"""Decoding an image file into RGB pixels."""

import io
import os
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from startover.errors import UserError
from startover.io.files import content_hash

MAX_PIXELS = 300_000_000  # the largest phone sensors make 200 million
MAX_ASPECT = 8  # of a longer strip only the middle is used
CROP_SHARE = 0.875

# Pillow refuses twice its limit, and only warns in between.
Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2
warnings.simplefilter("ignore", Image.DecompressionBombWarning)
register_heif_opener()
Image.init()
FORMATS = [name for name in Image.ID if name != "EPS"]  # which Pillow would hand to Ghostscript


class ImageFile(NamedTuple):
    hash: str
    path: str


def files_of(rows: Any, root: str) -> list[ImageFile]:
    """The files of a table's rows, whose ids are paths that start at `root`."""
    paths = (os.path.normpath(os.path.join(root, id_)) for id_ in rows["id"])
    return list(map(ImageFile, rows["hash"], paths))


def decode(file: ImageFile, *, upright: bool, least: int | None = None) -> Image.Image:
    """The image in RGB, on white where it is transparent. `upright` applies EXIF rotation.

    With `least`, a JPEG is decoded up to eight times smaller, to sides of at least that length.
    """
    try:
        content = Path(file.path).read_bytes()
        image: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
        if least:
            image.draft(None, (least, least))
        image.load()
        if upright:
            ImageOps.exif_transpose(image, in_place=True)
    except Image.DecompressionBombError as error:
        raise UserError(f"{file.path}: larger than the limit of 300 megapixels") from error
    except Image.UnidentifiedImageError as error:
        raise UserError(f"{file.path}: not an image in a format that Pillow reads") from error
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        raise UserError(f"{file.path}: {error}") from error
    if content_hash(content) != file.hash:
        raise UserError(f"{file.path}: changed while the workflow was running; run it again")
    if image.mode[0] in "IF":  # `convert` would clip these to black or white
        image = _eight_bits(np.asarray(image))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _eight_bits(grey: np.ndarray) -> Image.Image:
    """Floats may end at 1, and sensors often fill only 12 of 16 bits: scale by the range in use."""
    grey = np.nan_to_num(grey.astype(np.float32), posinf=0).clip(0)
    white = next((top for top in (1, 255, 4095, 65535) if grey.max() <= top), grey.max())
    return Image.fromarray((grey / white * 255).round().astype(np.uint8))


def load_pixels(file: ImageFile, size: int, *, upright: bool) -> np.ndarray:
    """(H, W, 3) uint8 pixels whose shorter side is a seventh longer than a crop of `size`."""
    target = int(size / CROP_SHARE)
    # Benchmarks are decoded as published code does; users' large photos, many times faster.
    image = decode(file, upright=upright, least=target if upright else None)
    shorter = min(image.size)
    width, height = (min(side, MAX_ASPECT * shorter) for side in image.size)
    left, top = (image.width - width) // 2, (image.height - height) // 2
    resized = image.resize(
        (target * width // shorter, target * height // shorter),
        Image.Resampling.BICUBIC,
        box=(left, top, left + width, top + height),
    )
    return np.array(resized)
