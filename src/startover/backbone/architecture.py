"""From a backbone's name to a timm model, and whether its last block can be folded."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import timm
import torch
from huggingface_hub import constants, errors, hf_hub_download
from timm.models import load_model_config_from_hf
from timm.models.vision_transformer import Block, VisionTransformer
from torch import nn

from startover.backbone.folded import ACTIVATIONS, FoldedBlock, fold
from startover.backbone.spec import HUB, Traits
from startover.backbone.tokens import unrounded
from startover.errors import UserError, suggest

OPEN_CLIP = "open_clip_config.json"
# The hub's client overflows on a timeout of a month or more, which some sites set to mean none.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)


class Architecture(NamedTuple):
    """All that rebuilds a model without the network, but for its weights."""

    name: str  # timm's
    arguments: dict[str, Any]
    mean: list[float]
    std: list[float]
    open_clip: bool = False  # whether its repository is in OpenCLIP's format, as BioCLIP's is

    def build(self, name: str | None = None, **options: Any) -> Any:
        return timm.create_model(name or self.name, **self.arguments | options, num_classes=0)


def resolve(name: str, image_size: int) -> Architecture:
    if name.startswith(HUB):
        try:
            return _from_hub(name[len(HUB[0]) :], image_size)
        except (OSError, ValueError, KeyError, errors.EntryNotFoundError) as error:
            raise UserError(f"Cannot get '{name}' from huggingface.co: {error}") from error
    model = name.removesuffix(".random")  # untrained weights, which need no download
    try:
        config = timm.get_pretrained_cfg(model, allow_unregistered=False).to_dict()
    except RuntimeError as error:
        choices = timm.list_pretrained(f"{model.partition('.')[0]}.*") or timm.list_models()
        advice = suggest(model, choices).partition("Choose")[0] or "See timm.list_pretrained()."
        raise UserError(f"timm has no backbone '{name}'. {advice}") from error
    return _described(model, {}, config, image_size)


def _described(model: str, arguments: dict[str, Any], config: Any, size: int) -> Architecture:
    arguments = {key: value for key, value in arguments.items() if key != "num_classes"}
    if config.get("fixed_input_size") or "img_size" in arguments:
        arguments["img_size"] = size
    return Architecture(model, arguments, list(config["mean"]), list(config["std"]))


def _from_hub(repository: str, size: int) -> Architecture:
    """Where a repository has both formats, OpenCLIP's is the original, and tells the activation."""
    with suppress(errors.EntryNotFoundError, KeyError, TypeError):
        return from_open_clip(json.loads(download(repository, OPEN_CLIP).read_bytes()), size)
    config, model, arguments = load_model_config_from_hf(repository)
    return _described(model, arguments, config, size)


def from_open_clip(config: dict[str, Any], size: int) -> Architecture:
    """The image tower of an OpenCLIP model, as timm builds it."""
    model, pixels = config["model_cfg"], config["preprocess_cfg"]
    tower = model["vision_cfg"]
    if name := tower.get("timm_model_name"):
        own = timm.get_pretrained_cfg(name, allow_unregistered=False).to_dict()
        return _described(name, {}, own | pixels, size)._replace(open_clip=True)
    if not tower.get("patch_size"):
        raise KeyError("patch_size")  # a ResNet, which only timm's own format describes
    arguments = {
        "img_size": size,
        "patch_size": tower["patch_size"],
        "embed_dim": tower["width"],
        "depth": tower["layers"],
        "num_heads": tower["width"] // tower.get("head_width", 64),
        "mlp_ratio": tower.get("mlp_ratio", 4.0),
        "act_layer": "quick_gelu" if model.get("quick_gelu") else "gelu",
    }
    return Architecture("vit_base_patch16_clip_224", arguments, pixels["mean"], pixels["std"], True)


def download(repository: str, file: str) -> Path:
    name, _, revision = repository.partition("@")
    return Path(hf_hub_download(name, file, revision=revision or None))


@torch.no_grad()
def probe(name: str, image_size: int) -> Traits:
    """Without the weights: only the last block is made, with random ones."""
    architecture = resolve(name, image_size)
    try:
        with torch.device("meta"):
            model = architecture.build()
    except NotImplementedError:  # a few compute with tensors while they are built
        model = architecture.build()
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"timm cannot build '{name}' for {image_size} pixels: {error}") from error
    patch = getattr(getattr(model, "patch_embed", None), "patch_size", (1,))[0]
    if "img_size" in architecture.arguments and image_size % patch:
        raise UserError(
            f"image_size {image_size} is not a multiple of the {patch}-pixel patches of '{name}'. "
            f"Set image_size to {max(1, round(image_size / patch)) * patch}."
        )
    if _looks_foldable(model):
        generator = torch.Generator().manual_seed(0)
        for part in model.blocks[-1], model.norm:
            for weight in part.to_empty(device="cpu").parameters():
                weight.normal_(
                    std=weight.shape[-1] ** -0.5 if weight.ndim > 1 else 1, generator=generator
                )
        if checked_fold(model.eval()):
            return Traits(model.patch_embed.num_patches + model.num_prefix_tokens, model.embed_dim)
    return Traits(0, model.head_hidden_size)


def _looks_foldable(model: Any) -> bool:
    """Whether it is a plain ViT whose feature is the normalised CLS token."""
    if type(model) is not VisionTransformer or type(model.blocks[-1]) is not Block:
        return False
    norms = (model.norm, model.blocks[-1].norm1, model.blocks[-1].norm2)
    return model.global_pool == "token" and all(isinstance(each, nn.LayerNorm) for each in norms)


@torch.no_grad()
def checked_fold(vit: Any) -> FoldedBlock | None:
    """The folded last block, if it equals timm's own. That catches every variant we don't know."""
    if not hasattr(vit.blocks[-1].mlp, "fc1") or not hasattr(vit.blocks[-1].attn, "qkv"):
        return None
    block = fold(vit)
    tokens = torch.randn((2, 8, block.width), generator=torch.Generator().manual_seed(0))
    given = unrounded(nn.functional.layer_norm(tokens, (block.width,), eps=block.eps), tokens[:, 0])
    expected, distances = vit.norm(vit.blocks[-1](tokens))[:, 0], {}
    for block.activation in ACTIVATIONS:
        distances[block.activation] = (block(given) - expected).norm() / expected.norm()
    block.activation = min(distances, key=distances.__getitem__)
    return block if distances[block.activation] < 1e-4 else None
