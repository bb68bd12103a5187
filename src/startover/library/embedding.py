"""From image files to features."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from startover.backbone.spec import LIGHT, LIGHT_SIZE, Backbone
from startover.datasets.boxes.formats import holds_boxes
from startover.discover.mixture import read_mixture
from startover.errors import UserError, listed
from startover.io.images import ImageFile
from startover.io.tensors import read_about
from startover.library.inputs import whole_number
from startover.library.sources import Paths, as_names, opening, sources_of
from startover.runtime import gpus

USUAL_VIEWS = 2


def embed(
    paths: Paths | pd.DataFrame,
    *,
    backbone: str | None = None,
    image_size: int | None = None,
    weights: str | os.PathLike[str] | None = None,
    views: int | None = None,
    framing: str | None = None,
    int8: bool | None = None,
    device: str = "auto",
) -> np.ndarray:
    """(N, D) unit features of these image files, in their order: each the mean over some `views`.

    `paths` may also be a file of boxes or a table of them, as `read_boxes` gives it.
    `backbone` is any timm name or hf-hub:OWNER/NAME, and `weights` a file to use in place of the
    published ones. The default backbone sees 168 pixels, on a CPU in 8 bits; others see 224.
    The model of a run knows its own backbone, size and views, and gives that run's features.
    """
    file = as_names(weights)[0] if weights else None
    paths = paths if isinstance(paths, pd.DataFrame) else as_names(paths)
    for name in () if isinstance(paths, pd.DataFrame) else paths:
        if os.path.isdir(name) and not holds_boxes(Path(name)):
            raise UserError(f"{name} is a folder. Pass its images, so that you know each row's.")
    views = None if views is None else whole_number(views, "views", 1, 64)
    if framing not in (None, "whole", "centre"):
        raise ValueError(f"framing must be whole or centre, not {framing!r}.")
    asked = {"name": backbone, "image_size": image_size, "int8": int8, "framing": framing}
    own = _of_a_run(file)
    if file and own and all(value in (None, own[key]) for key, value in asked.items()):
        from startover.bank.portable import PortableNetwork

        with _all_readable(paths, own["image_size"]) as files:
            network = PortableNetwork(Path(file), checked(device), read_mixture(Path(file)))
            return network(files, views)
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
    with _all_readable(paths, size) as files:
        whole = (framing or own.get("framing")) != "centre"
        return _features(chosen, files, views or USUAL_VIEWS, whole, checked(device))


def _of_a_run(file: str | None) -> dict[str, Any]:
    """The description of a model that `pack` wrote. Empty for any other file."""
    with suppress(UserError, KeyError, TypeError):
        about = read_about(Path(file)) if file else {}
        framing = "whole" if about["cropper"].get("whole") else "centre"
        return {"int8": False, "framing": framing} | about if "name" in about else {}
    return {}


def _holds_a_block(file: str) -> bool:
    with suppress(UserError, KeyError, TypeError):
        return "fingerprint" in read_about(Path(file))
    return False


def _features(
    chosen: Backbone, files: list[ImageFile], views: int, whole: bool, device: str
) -> np.ndarray:
    from startover.backbone.folded import load_block
    from startover.backbone.pretrained import BLOCK, FROZEN, cached_export, export
    from startover.bank.features import extract
    from startover.bank.frozen import FrozenBlocks
    from startover.bank.live import LiveViews
    from startover.bank.views import Cropper
    from startover.runtime.devices import choose_device

    with tempfile.TemporaryDirectory() as work:
        folder = cached_export(chosen) if chosen.int8 else Path(work)
        if not chosen.int8:
            export(chosen, folder)
        cropper = Cropper(chosen.image_size, True, True, whole=whole)
        frozen = FrozenBlocks(folder / FROZEN, cropper, choose_device(device))
        return extract(load_block(folder / BLOCK), LiveViews(frozen, files), averaged=views)


@contextmanager
def _all_readable(paths: Paths | pd.DataFrame, size: int) -> Iterator[list[ImageFile]]:
    sources, skipped = sources_of(paths)
    with opening(sources, size) as (files, others):
        # `read_boxes` leaves out the same photos, so their lack shifts no row.
        if skipped := others + skipped * (not any(source.box for source in sources)):
            raise UserError(f"These are no readable images:{listed(list(map(': '.join, skipped)))}")
        yield files


def checked(device: Any) -> str:
    if str(device) not in ("auto", "cpu", "cuda"):
        raise ValueError(f"device must be auto, cpu or cuda, not {device!r}.")
    return str(device)
