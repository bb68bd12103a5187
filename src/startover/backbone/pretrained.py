"""Fetching a backbone's weights, and writing them so that later stages need no network."""

from pathlib import Path

import numpy as np
import torch

from startover.backbone.spec import Backbone, user_cache
from startover.backbone.trunk import Trunk
from startover.digests import code_digest
from startover.errors import UserError
from startover.io.files import duplicate
from startover.io.tensors import read_about, write_tensors

FROZEN, BLOCK = "vit.safetensors", "model.safetensors"


def export(backbone: Backbone, folder: Path) -> None:
    """Write the whole model and its folded last block."""
    if backbone.int8:
        for name in FROZEN, BLOCK:
            duplicate(cached_export(backbone) / name, folder / name, link=False)
    else:
        _export(backbone, folder)


def cached_export(backbone: Backbone) -> Path:
    """Rounding to 8 bits takes seconds, so its result is kept for all of a user's runs."""
    folder = user_cache() / f"{backbone.key}-{backbone.image_size}-{code_digest('backbone')}"
    try:
        for name in FROZEN, BLOCK:
            read_about(folder / name)
    except UserError:
        _export(backbone, folder)
    return folder


@torch.no_grad()
def _export(backbone: Backbone, folder: Path) -> None:
    from startover.backbone import architecture, weights  # here, because timm takes seconds

    traits, found = backbone.traits(), architecture.resolve(backbone.name, backbone.image_size)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)  # for random weights
        model = weights.with_weights(backbone.name, found, backbone.weights).eval()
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
