"""Small square pictures of the images."""

import html
import io
from contextlib import suppress

from PIL import Image, ImageOps

from startover.errors import UserError
from startover.io.images import ImageFile, kept_in, reduced

PIXELS, GROUND = 128, "#888"
LETTERS = 14  # in a line of a tile that has no picture


def thumbnail(file: ImageFile, name: str, *, upright: bool) -> tuple[bytes, str]:
    """The picture and its media type. Embeddings may come without an image, and show their name."""
    if file.hash:
        return _picture(file, upright), "image/webp"
    with suppress(UserError):
        if file.path:
            return _picture(file, upright), "image/webp"
    return tile(name)


def tile(name: str) -> tuple[bytes, str]:
    text = "".join(filter(str.isprintable, name))[-4 * LETTERS :]
    lines = "".join(
        f'<text x="8" y="{36 + 20 * at // LETTERS}">{html.escape(text[at : at + LETTERS])}</text>'
        for at in range(0, len(text), LETTERS)
    )
    tile = f'<rect width="{PIXELS}" height="{PIXELS}" fill="#ddd"/>{lines}'
    look = f'viewBox="0 0 {PIXELS} {PIXELS}" font-family="monospace" font-size="13"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {look}>{tile}</svg>'.encode(), "image/svg+xml"


def _picture(file: ImageFile, upright: bool) -> bytes:
    place = kept_in()
    kept = place[1] / f"{file.hash}.webp" if place and file.hash else None
    with suppress(OSError):
        # A WebP file states its length, which tells one that was cut short.
        if kept and int.from_bytes((content := kept.read_bytes())[4:8], "little") + 8 == len(
            content
        ):
            return content
    image = reduced(file, PIXELS, upright=upright)
    small = ImageOps.pad(image, (PIXELS, PIXELS), Image.Resampling.BILINEAR, GROUND)
    small.save(written := io.BytesIO(), "WEBP", quality=60, method=0)
    with suppress(OSError):
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(written.getvalue())
    return written.getvalue()
