"""An image as viewers show it: upright, in sRGB, on white, and in spite of small flaws.

Pillow reads ordinary photos. libvips reads what is deep, very large or flawed, and LibRaw RAW.
"""

import io
import os
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from startover.io import contrast, streamed, tiff

RAW_SUFFIXES = {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".kdc", ".mos"}
RAW_SUFFIXES |= {".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srw"}
LARGE_PIXELS = 60e6
ORIENTATION = 0x0112
TURNS = {  # by EXIF's orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def is_raw(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in RAW_SUFFIXES


def header(path: str, image: Image.Image | None) -> tuple[str, tuple[int, int], bool]:
    """The format, the size, and whether it is progressive. `image` is Pillow's, if it has one."""
    if image:
        progressive = image.info.get("progressive") or image.info.get("interlace")
        return image.format or "", image.size, bool(progressive)
    if is_raw(path):
        return "RAW", (0, 0), False
    if size := tiff.size_of(path):
        return "TIFF", size, False
    found = streamed.open_with_vips(path)
    kind = found.get("vips-loader").partition("load")[0].upper()
    return kind, (found.width, found.height), False


def is_plain(path: str, image: Image.Image | None) -> bool:
    """Whether the file is one picture in 8 bits, which Pillow reads whole."""
    if not image or image.mode[0] in "IF":
        return False
    if image.format in ("PNG", "TIFF") and image.width * image.height > LARGE_PIXELS:
        return False
    if image.format == "PNG":  # Pillow keeps only the upper 8 of its 16 bits of colour
        tiles = getattr(image, "tile", [])
        return not any(";16" in str(tile.args) for tile in tiles)
    return image.format != "TIFF" or tiff.is_plain(path)


def as_shown(
    path: str, image: Image.Image | None, least: int | None, *, profiles: bool
) -> Image.Image:
    if is_raw(path):
        return _developed(path)
    pixels = None
    if image and is_plain(path, image):
        image.draft(None, (least, least) if least else None)
        pixels = _loaded(path, image)
    pixels = pixels or _unusual(path, image, least)
    transform = colour_transform(image) if profiles else None
    if pixels.has_transparency_data:
        white = Image.new("RGBA", pixels.size, "white")
        pixels = Image.alpha_composite(white, pixels.convert("RGBA"))
    if transform:
        pixels = transform.apply(pixels.convert(transform.input_mode))
    turn = TURNS.get(orientation(image))
    return pixels.convert("RGB") if turn is None else pixels.convert("RGB").transpose(turn)


def _unusual(path: str, image: Image.Image | None, least: int | None) -> Image.Image:
    kind = header(path, image)[0]
    if kind == "TIFF":
        return tiff.read(path, least)
    if image and kind not in ("PNG", "JPEG", "MPO"):
        return contrast.picture(np.atleast_3d(np.asarray(image)))
    return streamed.read(path, least)


def _loaded(path: str, image: Image.Image) -> Image.Image | None:
    """None for a flawed JPEG or PNG, which libvips is to try."""
    try:
        image.load()
    except (OSError, ValueError, SyntaxError):
        if image.format not in ("JPEG", "MPO", "PNG"):
            raise
        return None
    return image


def orientation(image: Image.Image | None) -> Any:
    """A TIFF is turned as it is read. A viewer ignores metadata that it cannot read."""
    with suppress(Exception):
        if image and image.format != "TIFF":
            # A PNG's own method would read all its pixels, to look for metadata behind them.
            return Image.Image.getexif(image).get(ORIENTATION)
    return None


def raw_size(path: str) -> tuple[int, int]:
    """In full, and upright."""
    import rawpy

    with rawpy.imread(path) as raw:
        size = raw.sizes.width, raw.sizes.height
        return size[::-1] if raw.sizes.flip in (5, 6) else size


def _developed(path: str) -> Image.Image:
    import rawpy

    try:
        with rawpy.imread(path) as raw:
            return Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True))
    except rawpy.LibRawError as error:
        raise ValueError("a RAW file that LibRaw cannot develop; export it as JPEG") from error


def colour_transform(image: Image.Image | None) -> ImageCms.ImageCmsTransform | None:
    profile = image.info.get("icc_profile") if image else None
    return _to_srgb(profile) if isinstance(profile, bytes) else None


@lru_cache(maxsize=32)
def _to_srgb(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged, or as good as sRGB."""
    with suppress(OSError, ImageCms.PyCMSError, KeyError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK"}[source.profile.xcolor_space.strip()]
        srgb, shared = ImageCms.createProfile("sRGB"), ImageCms.Flags.NOCACHE  # between threads
        transform = ImageCms.buildTransform(source, srgb, mode, "RGB", flags=shared)
        colours = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
        sample = Image.fromarray(colours).convert(mode)
        changes = np.asarray(transform.apply(sample), int) - np.asarray(sample.convert("RGB"))
        return transform if np.abs(changes).mean() > 1 else None
    return None
