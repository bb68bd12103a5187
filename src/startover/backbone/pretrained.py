"""Fetching a backbone's weights, and writing them so that later stages need no network."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from startover.backbone.spec import HUB, Backbone, user_cache
from startover.backbone.trunk import Trunk
from startover.errors import UserError
from startover.io.files import duplicate
from startover.io.tensors import read_about, write_tensors

FROZEN, BLOCK = "vit.safetensors", "model.safetensors"
OPEN_CLIP_WEIGHTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")


def export(backbone: Backbone, folder: Path) -> None:
    """Write the whole model and its folded last block."""
    if backbone.int8:
        for name in FROZEN, BLOCK:
            duplicate(cached_export(backbone) / name, folder / name, link=False)
    else:
        _export(backbone, folder)


def cached_export(backbone: Backbone) -> Path:
    """Rounding to 8 bits takes seconds, so its result is kept for all of a user's runs."""
    folder = user_cache() / f"{backbone.key}-{backbone.image_size}"
    try:
        for name in FROZEN, BLOCK:
            read_about(folder / name)
    except UserError:
        _export(backbone, folder)
    return folder


@torch.no_grad()
def _export(backbone: Backbone, folder: Path) -> None:
    from startover.backbone import architecture  # here, because timm takes seconds

    traits, found = backbone.traits(), architecture.resolve(backbone.name, backbone.image_size)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)  # for random weights
        model = _with_weights(backbone, found).eval()
    block = architecture.checked_fold(model) if traits.foldable else None
    if traits.foldable and not block:
        raise UserError(f"With these weights, '{backbone.name}' gives no finite features.")
    about = found._asdict() | {"image_size": backbone.image_size, "shape": traits}
    about |= block.about() if block else {}
    arrays = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    trunk, size = Trunk(model, found.mean, found.std, traits.foldable), backbone.image_size
    try:
        trunk(torch.zeros((1, size, size, 3), dtype=torch.uint8))
    except (AssertionError, RuntimeError) as error:
        raise UserError(
            f"'{backbone.name}' cannot take an image_size of {size}: {error}"
        ) from error
    if backbone.int8:
        from startover.backbone.quantised import quantise

        arrays = {"onnx": np.frombuffer(quantise(trunk, size), np.uint8)}
    write_tensors(folder / FROZEN, arrays, about | {"int8": backbone.int8})
    folded = block.state_dict(prefix="block.") if block else {}
    write_tensors(folder / BLOCK, {name: each.numpy() for name, each in folded.items()}, about)


def _with_weights(backbone: Backbone, found: Any) -> Any:
    name = backbone.name
    if backbone.weights:
        return load_file(found.build(), Path(backbone.weights), name)
    try:
        if found.open_clip:
            return load_file(found.build(), _open_clip_weights(name[len(HUB[0]) :]), name)
        published = not name.endswith(".random")
        return found.build(name if published else None, pretrained=published)
    except UserError:
        raise
    except Exception as error:  # the hub's client raises many kinds, for a proxy or a disk
        raise UserError(
            f"Cannot download '{name}' from huggingface.co: {error}\n"
            "With the weights in a safetensors file, name it in the setting `weights`."
        ) from error


def _open_clip_weights(repository: str) -> Path:
    from startover.backbone.architecture import download, errors

    with suppress(errors.EntryNotFoundError):
        return download(repository, OPEN_CLIP_WEIGHTS[0])
    return download(repository, OPEN_CLIP_WEIGHTS[1])


def load_file(model: Any, file: Path, name: str) -> Any:
    """timm converts other code's names and sizes. A head in the file is ignored."""
    from timm.models import load_state_dict

    convert = getattr(sys.modules[type(model).__module__], "checkpoint_filter_fn", None)
    try:
        stored = load_state_dict(str(file))
        stored = {key.removeprefix("visual.trunk."): tensor for key, tensor in stored.items()}
        missing, unused = model.load_state_dict(
            convert(stored, model) if convert else stored, False
        )
    except Exception as error:  # a damaged file raises many kinds
        cause = " ".join(str(error).split())[:300]
        raise UserError(f"{file} holds no weights of '{name}': {cause}") from error
    own = {key.partition(".")[0] for key in model.state_dict()}
    if odd := missing + [
        key for key in unused if key.partition(".")[0] in own and "head" not in key
    ]:
        raise UserError(f"{file} and '{name}' differ in {len(odd)} tensors, such as {odd[0]}.")
    return model
