"""Fetching a timm ViT, and refusing one whose last block cannot be folded."""

from pathlib import Path
from typing import Any

import timm
import torch
from timm.models.vision_transformer import Block, VisionTransformer
from torch import nn

from startover.backbone.folded import FoldedBlock, fold
from startover.backbone.views import unrounded
from startover.errors import UserError
from startover.io.tensors import write_tensors

ADVICE = "Set backbone to a DINO or DINOv2 ViT, such as vit_base_patch16_224.dino."


def timm_name(backbone: str) -> str:
    """The tag `random` stands for untrained weights, which need no download."""
    return backbone.removesuffix(".random")


def _unfoldable(name: str, reason: str) -> UserError:
    return UserError(
        f"The last block of the backbone '{name}' cannot be folded: {reason}. {ADVICE}"
    )


def check_architecture(name: str, image_size: int) -> None:
    """Refuse what can be refused without a download."""
    model = timm_name(name)
    if model not in timm.list_pretrained() and not timm.is_model_pretrained(model):
        raise UserError(f"timm has no pretrained backbone '{name}'. {ADVICE}")
    with torch.device("meta"):
        vit: Any = timm.create_model(model, num_classes=0)
    if type(vit) is not VisionTransformer or type(vit.blocks[-1]) is not Block:
        raise _unfoldable(name, "it is not a plain vision transformer")
    if vit.global_pool != "token" or not isinstance(vit.norm, nn.LayerNorm):
        raise _unfoldable(name, "its feature is not the normalised CLS token")
    if vit.blocks[-1].attn.qkv.bias is None:
        raise _unfoldable(name, "its attention has no biases")
    patch = vit.patch_embed.patch_size[0]
    if image_size % patch:
        raise UserError(
            f"image_size {image_size} is not a multiple of the {patch}-pixel patches of '{name}'. "
            f"Set image_size to {max(1, round(image_size / patch)) * patch}."
        )


@torch.no_grad()
def checked_fold(name: str, vit: Any) -> FoldedBlock:
    """Fold, and compare with timm's own block, which catches every variant that we don't know."""
    block = fold(vit)
    tokens = torch.randn((2, 8, block.width), generator=torch.Generator().manual_seed(0))
    normed = nn.functional.layer_norm(tokens, (block.width,), eps=block.eps)
    expected = vit.norm(vit.blocks[-1](tokens))[:, 0]
    if not torch.allclose(block(unrounded(normed, tokens[:, 0])), expected, rtol=1e-3, atol=1e-3):
        raise _unfoldable(name, "the folded block's output differs from timm's")
    return block


def export(name: str, image_size: int, folder: Path) -> None:
    """Write the whole ViT and its folded block, so that later stages need no network."""
    check_architecture(name, image_size)
    model = timm_name(name)
    torch.manual_seed(0)  # for random weights
    try:
        vit = timm.create_model(model, pretrained=model == name, img_size=image_size, num_classes=0)
    except Exception as error:  # the hub's client raises many kinds, for a proxy or a disk
        raise UserError(f"Cannot download '{name}' from huggingface.co: {error}") from error
    block = checked_fold(name, vit.eval())
    about = {"name": model, "image_size": image_size, "heads": block.heads, "eps": block.eps}
    for file, state in ("vit", vit.state_dict()), ("model", block.state_dict(prefix="block.")):
        arrays = {key: tensor.numpy() for key, tensor in state.items()}
        write_tensors(folder / f"{file}.safetensors", arrays, about)
