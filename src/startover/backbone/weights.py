"""Putting weights into a timm model: the published ones, or those of a file, ours included."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from timm.models import load_state_dict

from startover.backbone.architecture import Architecture, download, errors
from startover.backbone.spec import HUB
from startover.backbone.unfolding import unfolded
from startover.errors import UserError

OPEN_CLIP_WEIGHTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")
FOLDED = "block.weights."  # begins the names of a trained block in a file of ours


def with_weights(name: str, found: Architecture, file: str | None) -> Any:
    if not file:
        return _published(name, found)
    stored = _read(Path(file), name)
    block = {k.removeprefix(FOLDED): v.numpy() for k, v in stored.items() if k.startswith(FOLDED)}
    whole = not block or "cls_token" in stored
    model = _load(found.build(), stored, Path(file), name) if whole else _published(name, found)
    if block:
        state = {key: tensor.numpy() for key, tensor in model.state_dict().items()}
        # Training leaves the final norm alone, so that tells which weights it began with.
        if not np.array_equal(block["final_weight"], state.get("norm.weight", ())):
            raise UserError(
                f"{file} holds a last block that was not trained on '{name}'. Name its backbone, "
                "or take a method's model.safetensors, which holds the whole model."
            )
        trained = {key: torch.tensor(array) for key, array in unfolded(block, state).items()}
        _load(model, trained, Path(file), name)
    return model


def _published(name: str, found: Architecture) -> Any:
    try:
        if found.open_clip:
            file = _open_clip_weights(name[len(HUB[0]) :])
            return _load(found.build(), _read(file, name), file, name)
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
    with suppress(errors.EntryNotFoundError):
        return download(repository, OPEN_CLIP_WEIGHTS[0])
    return download(repository, OPEN_CLIP_WEIGHTS[1])


def _no_weights(file: Path, name: str, error: Exception) -> UserError:
    return UserError(f"{file} holds no weights of '{name}': {' '.join(str(error).split())[:300]}")


def _read(file: Path, name: str) -> dict[str, Any]:
    try:
        stored = load_state_dict(str(file))
        return {key.removeprefix("visual.trunk."): tensor for key, tensor in stored.items()}
    except Exception as error:  # a damaged file raises many kinds
        raise _no_weights(file, name, error) from error


def _load(model: Any, stored: dict[str, Any], file: Path, name: str) -> Any:
    """timm converts other code's names and sizes. A head in the file is ignored."""
    convert = getattr(sys.modules[type(model).__module__], "checkpoint_filter_fn", None)
    try:
        missing, unused = model.load_state_dict(
            convert(stored, model) if convert else stored, False
        )
    except Exception as error:  # so do tensors of other shapes
        raise _no_weights(file, name, error) from error
    own = {key.partition(".")[0] for key in model.state_dict()}
    unused = [key for key in unused if key.partition(".")[0] in own and "head" not in key]
    if odd := missing + unused:
        raise UserError(f"{file} and '{name}' differ in {len(odd)} tensors, such as {odd[0]}.")
    return model
