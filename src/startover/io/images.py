"""Decoding an image file into RGB pixels: as published code does, or as viewers show it."""

import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from startover.errors import UserError
from startover.io import shown
from startover.io.boxes import box_of, photo_of
from startover.io.files import file_hash

MAX_ASPECT = 8  # of a longer strip only the middle is used, or the whole of it is squeezed
CROP_SHARE = 0.875
# Megapixels. libvips and libjpeg shrink an image as they read it; the other readers hold it whole.
LIMITS = {"JPEG": 300, "MPO": 300, "PNG": 300, "TIFF": 300, "HEIF": 210}
PROGRESSIVE_LIMIT, USUAL_LIMIT = 210, 105
ALONE_PIXELS = 16e6  # threads read only one larger image at a time
KEEPING = "STARTOVER_KEEPING"  # a crop's size and a folder, as `keeping` sets them
KEPT_FROM_PIXELS = 500_000  # a smaller image is decoded in a millisecond or two
BOXED_SIDE = 2048  # that a photo keeps at least when boxes are cut from it

_finding_slot, _one_large_image = threading.Lock(), threading.Lock()


class ImageFile(NamedTuple):
    hash: str  # empty where the content is not known
    path: str

    @property
    def photo(self) -> "ImageFile":
        """The whole file, if this is a box in it."""
        return ImageFile(photo_of(self.hash), self.path)


def files_of(rows: Any, root: str) -> list[ImageFile]:
    """The files of a table's rows, whose ids are paths from `root`, and a box's number."""
    pairs = zip(rows["id"], rows["hash"], strict=True)
    names = (id_ if image == photo_of(image) else id_.rpartition("#")[0] for id_, image in pairs)
    paths = (os.path.normpath(os.path.join(root, name)) for name in names)
    return list(map(ImageFile, rows["hash"], paths))


@cache
def _formats() -> list[str]:
    import pillow_heif
    import pillow_jxl  # noqa: F401, registers itself

    pillow_heif.register_heif_opener()
    Image.init()
    Image.MAX_IMAGE_PIXELS = None  # `_opened` has limits of its own
    warnings.filterwarnings("ignore", module="PIL")  # about odd metadata
    return [name for name in Image.ID if name != "EPS"]  # which Pillow would hand to Ghostscript


@contextmanager
def _opened(path: str) -> Iterator[Image.Image | None]:
    """The file with its header read, or None if only libvips or LibRaw can read it."""
    try:
        try:
            image = None if shown.is_raw(path) else Image.open(path, formats=_formats())
        except (Image.UnidentifiedImageError, ValueError):
            image = None
        with image or nullcontext():
            kind, size, progressive = shown.header(path, image)
            limit = LIMITS.get(kind, USUAL_LIMIT)
            limit = min(limit, PROGRESSIVE_LIMIT) if progressive else limit
            if size[0] * size[1] > limit * 1e6:
                raise ValueError(f"larger than the limit of {limit} megapixels for such a file")
            large = size[0] * size[1] > ALONE_PIXELS and (
                progressive or kind not in ("JPEG", "MPO")
            )
            with _one_large_image if large else nullcontext():
                yield image
    except MemoryError as error:
        raise UserError(f"{path}: there is not enough memory to read it") from error
    except Exception as error:  # decoders raise many kinds on a damaged file
        cause = " ".join(str(getattr(error, "detail", "") or error).split())
        raise UserError(f"{path}: {cause}") from error


def check_header(path: str) -> None:
    """Refuse a file that is no image, or too large a one, without reading its pixels."""
    with _opened(path):
        pass


def stored_shape(path: str) -> tuple[tuple[int, int], Any]:
    """The size before the image is turned upright, and EXIF's orientation."""
    with _opened(path) as image:
        size = shown.header(path, image)[1]
        return size if all(size) else shown.raw_size(path), shown.orientation(image)


def is_plain(path: str) -> bool:
    """Whether the file's stored colours are those that a viewer shows."""
    with _opened(path) as image:
        return shown.is_plain(path, image) and not shown.colour_transform(image)


def decode(
    file: ImageFile, *, upright: bool, least: int | None = None, profiles: bool = True
) -> Image.Image:
    """The image in RGB. With `upright` as viewers show it, and otherwise as Pillow converts it.

    With `least`, a large image may come out smaller, with sides of at least that length. Without
    `profiles`, a colour profile is ignored. Of a box, the image is the square around it.
    """
    if box := box_of(file.hash):
        with _finding_slot:
            lock, slot = _slot(file.photo, profiles)
        with lock:
            if not slot:
                slot.append(decode(file.photo, upright=True, least=BOXED_SIDE, profiles=profiles))
        return slot[0].crop(box.square(slot[0].size))
    with _opened(file.path) as opened:
        if opened and not upright:
            image = opened.convert("RGB")
        else:
            image = shown.as_shown(file.path, opened, least, profiles=profiles)
        if file.hash and file_hash(file.path) != file.hash:
            raise ValueError("changed while the workflow was running; run it again")
    return image


@lru_cache(maxsize=4)
def _slot(photo: ImageFile, profiles: bool) -> tuple[Any, list[Image.Image]]:
    """The boxes of a photo come one after another, and share its pixels."""
    return threading.Lock(), []


@contextmanager
def keeping(folder: Path, size: int) -> Iterator[None]:
    """Meanwhile this process and its children decode a large photo once, and keep it reduced."""
    os.environ[KEEPING] = f"{size} {folder.absolute()}"
    try:
        yield
    finally:
        os.environ.pop(KEEPING, None)


def kept_in() -> tuple[int, Path] | None:
    size, _, folder = os.environ.get(KEEPING, "").partition(" ")
    return (int(size), Path(folder)) if size else None


def _kept_file(file: ImageFile, size: int) -> Path | None:
    place = kept_in()
    if not (place and place[0] == size and file.hash):
        return None
    if (kept := place[1] / f"{file.hash}-{size}.npy").exists() or box_of(file.hash):
        return kept
    with _opened(file.path) as image:
        short, long = sorted(image.size) if image else (1, 1)
        large = not image or short * long > KEPT_FROM_PIXELS
        return kept if large and long <= MAX_ASPECT * short else None


def reduced(file: ImageFile, least: int, *, upright: bool) -> Image.Image:
    """The kept copy of a large photo, or else as `decode` gives it."""
    place = kept_in()
    if place and upright and _kept_file(file, place[0]):
        return Image.fromarray(load_pixels(file, place[0], upright=True))
    return decode(file, upright=upright, least=least)


def load_pixels(
    file: ImageFile, size: int, *, upright: bool, profiles: bool = True, whole: bool = False
) -> np.ndarray:
    """(H, W, 3) uint8 pixels whose shorter side is a seventh longer than a crop of `size`."""
    kept = _kept_file(file, size) if upright and profiles else None
    if not kept:
        return _resized(file, size, upright=upright, profiles=profiles, whole=whole)
    with suppress(OSError, ValueError, EOFError):
        return np.load(kept)
    pixels = _resized(file, size, upright=True, profiles=True, whole=whole)
    with suppress(OSError):  # a file that is cut short is refused above, and made again
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.save(kept, pixels)
    return pixels


def _resized(
    file: ImageFile, size: int, *, upright: bool, profiles: bool, whole: bool
) -> np.ndarray:
    target = int(size / CROP_SHARE)
    image = decode(file, upright=upright, least=target, profiles=profiles)
    shorter = min(image.size)
    width, height = (min(side, MAX_ASPECT * shorter) for side in image.size)
    left, top = (image.width - width) // 2, (image.height - height) // 2
    resized = image.resize(
        (target * width // shorter, target * height // shorter),
        Image.Resampling.BICUBIC,
        box=None if whole else (left, top, left + width, top + height),
    )
    return np.array(resized)
