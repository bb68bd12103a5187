"""From image files to features."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from startover.backbone.spec import LIGHT, LIGHT_SIZE, Backbone
from startover.datasets.entries import Skipped
from startover.datasets.readable import sift
from startover.datasets.tree import find_images
from startover.errors import UserError, listed
from startover.io.images import ImageFile, keeping
from startover.library.inputs import whole_number
from startover.runtime import gpus

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def embed(
    paths: Paths,
    *,
    backbone: str = LIGHT,
    image_size: int | None = None,
    weights: str | os.PathLike[str] | None = None,
    views: int = 2,
    int8: bool | None = None,
    device: str = "auto",
) -> np.ndarray:
    """(N, D) unit features of these image files, in their order: each the mean over `views` crops.

    `backbone` is any timm name or hf-hub:OWNER/NAME, and `weights` a file to use in place of the
    published ones. The default backbone sees 168 pixels, on a CPU in 8 bits; others see 224.
    """
    from startover.backbone.features import extract
    from startover.backbone.folded import load_block
    from startover.backbone.frozen import FrozenBlocks
    from startover.backbone.live import LiveViews
    from startover.backbone.pretrained import BLOCK, FROZEN, cached_export, export
    from startover.backbone.views import Cropper
    from startover.runtime.devices import choose_device

    names, light = as_names(paths), backbone == LIGHT
    size = (LIGHT_SIZE if light else 224) if image_size is None else image_size
    size, views = whole_number(size, "image_size", 16, 2048), whole_number(views, "views", 1, 64)
    int8 = light and not weights and not gpus.expected(checked(device)) if int8 is None else int8
    chosen = Backbone(backbone, size, os.path.abspath(weights) if weights else None, int8)
    if folders := [name for name in names if os.path.isdir(name)]:
        raise UserError(f"{folders[0]} is a folder. Pass its images, so that you know each row's.")
    chosen.traits()
    with opening(names, size) as (files, skipped), tempfile.TemporaryDirectory() as work:
        if skipped:
            raise UserError(f"These are no readable images:{listed(list(map(': '.join, skipped)))}")
        folder = cached_export(chosen) if int8 else Path(work)
        if not int8:
            export(chosen, folder)
        frozen = FrozenBlocks(
            folder / FROZEN, Cropper(size, True, True), choose_device(checked(device))
        )
        return extract(load_block(folder / BLOCK), LiveViews(frozen, files), averaged=views)


def checked(device: Any) -> str:
    if str(device) not in ("auto", "cpu", "cuda"):
        raise ValueError(f"device must be auto, cpu or cuda, not {device!r}.")
    return str(device)


def as_names(paths: Paths) -> list[str]:
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given:
        raise ValueError("There are no paths.")
    names = [os.path.abspath(os.path.expanduser(path)) for path in given]
    if absent := [name for name in names if not os.path.exists(name)]:
        raise UserError(f"There is no folder or file {absent[0]}.")
    return names


@contextmanager
def opening(names: list[str], size: int) -> Iterator[tuple[list[ImageFile], list[Skipped]]]:
    """The images at or below these paths, and the other files. A large photo is decoded once."""
    found = [find_images(Path(name)) for name in names]
    paths = [path for images, _ in found for path in images]
    with tempfile.TemporaryDirectory() as work, keeping(Path(work), size):
        hashes, others = sift(paths, Path(work, "hashes"), Path(work, "readable"), "The command")
        files = [ImageFile(hashes[path], path) for path in paths if path in hashes]
        yield files, [each for _, skipped in found for each in skipped] + others
