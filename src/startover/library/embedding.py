"""From image files to features."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from startover.backbone.spec import LIGHT, LIGHT_SIZE, Backbone
from startover.datasets.entries import Skipped
from startover.datasets.readable import sift
from startover.datasets.tree import find_images
from startover.errors import UserError, listed
from startover.io.images import ImageFile, keeping
from startover.io.tensors import read_about
from startover.library.inputs import whole_number
from startover.runtime import gpus

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
USUAL_VIEWS = 2


def embed(
    paths: Paths,
    *,
    backbone: str | None = None,
    image_size: int | None = None,
    weights: str | os.PathLike[str] | None = None,
    views: int | None = None,
    int8: bool | None = None,
    device: str = "auto",
) -> np.ndarray:
    """(N, D) unit features of these image files, in their order: each the mean over `views` crops.

    `backbone` is any timm name or hf-hub:OWNER/NAME, and `weights` a file to use in place of the
    published ones. The default backbone sees 168 pixels, on a CPU in 8 bits; others see 224.
    The model of a run knows its own backbone, size and views, and gives that run's features.
    """
    names, file = as_names(paths), as_names(weights)[0] if weights else None
    if folders := [name for name in names if os.path.isdir(name)]:
        raise UserError(f"{folders[0]} is a folder. Pass its images, so that you know each row's.")
    views = None if views is None else whole_number(views, "views", 1, 64)
    asked, own = {"name": backbone, "image_size": image_size, "int8": int8}, _of_a_run(file)
    if file and own and all(value in (None, own[key]) for key, value in asked.items()):
        from startover.backbone.portable import PortableNetwork

        with _all_readable(names, own["image_size"]) as files:
            return PortableNetwork(Path(file), checked(device))(files, views)
    if file and not own and not (backbone and image_size) and _holds_a_block(file):
        raise UserError(
            f"{file} holds only a trained block. Name its backbone and image_size, or take the "
            "model.safetensors of a seed or a method, which knows them."
        )
    name = backbone or own.get("name", LIGHT)
    usual = own.get("image_size", LIGHT_SIZE if name == LIGHT else 224)
    size = whole_number(usual if image_size is None else image_size, "image_size", 16, 2048)
    if int8 is None:
        int8 = name == LIGHT and not file and not gpus.expected(checked(device))
    chosen = Backbone(name, size, file, int8)
    chosen.traits()
    with _all_readable(names, size) as files:
        return _features(chosen, files, views or USUAL_VIEWS, checked(device))


def _of_a_run(file: str | None) -> dict[str, Any]:
    """The description of a model that `pack` wrote. Empty for any other file."""
    with suppress(UserError, KeyError, TypeError):
        about = read_about(Path(file)) if file else {}
        return {"int8": False} | about if {"cropper", "name"} <= about.keys() else {}
    return {}


def _holds_a_block(file: str) -> bool:
    with suppress(UserError, KeyError, TypeError):
        return "fingerprint" in read_about(Path(file))
    return False


def _features(chosen: Backbone, files: list[ImageFile], views: int, device: str) -> np.ndarray:
    from startover.backbone.features import extract
    from startover.backbone.folded import load_block
    from startover.backbone.frozen import FrozenBlocks
    from startover.backbone.live import LiveViews
    from startover.backbone.pretrained import BLOCK, FROZEN, cached_export, export
    from startover.backbone.views import Cropper
    from startover.runtime.devices import choose_device

    with tempfile.TemporaryDirectory() as work:
        folder = cached_export(chosen) if chosen.int8 else Path(work)
        if not chosen.int8:
            export(chosen, folder)
        cropper = Cropper(chosen.image_size, True, True)
        frozen = FrozenBlocks(folder / FROZEN, cropper, choose_device(device))
        return extract(load_block(folder / BLOCK), LiveViews(frozen, files), averaged=views)


@contextmanager
def _all_readable(names: list[str], size: int) -> Iterator[list[ImageFile]]:
    with opening(names, size) as (files, skipped):
        if skipped:
            raise UserError(f"These are no readable images:{listed(list(map(': '.join, skipped)))}")
        yield files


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
