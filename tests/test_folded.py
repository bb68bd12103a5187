import pytest
import timm
import torch
from timm.layers import SwiGLUPacked
from timm.models.vision_transformer import VisionTransformer

from startover.backbone import folded
from startover.backbone.architecture import checked_fold
from startover.backbone.folded import fold
from startover.backbone.tokens import unrounded

DINO, DINOV2 = "vit_small_patch16_224.dino", "vit_small_patch14_dinov2.lvd142m"


def small_vit(**options):
    torch.manual_seed(0)
    vit = VisionTransformer(32, 8, embed_dim=24, depth=1, num_heads=3, num_classes=0, **options)
    for weight in vit.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    return vit


VITS = {
    "dino": lambda: timm.create_model(DINO, pretrained=True),
    "dinov2": lambda: timm.create_model(DINOV2, pretrained=True),
    "swiglu": lambda: small_vit(mlp_layer=SwiGLUPacked, act_layer=torch.nn.SiLU, init_values=1.0),
}


@pytest.mark.parametrize("name", VITS)
def test_outputs_and_gradients_equal_timms(name, monkeypatch):
    vit = VITS[name]().double().eval()
    block, last = fold(vit), vit.blocks[-1]
    torch.manual_seed(0)
    tokens = 3 * torch.randn(7, 11, block.width, dtype=torch.float64)
    monkeypatch.setattr(folded, "PIECE_BYTES", 3 * 4 * tokens[0].numel())  # pieces of 3, 3 and 1
    normed = torch.nn.functional.layer_norm(tokens, (block.width,), eps=block.eps)
    ours, theirs = block(unrounded(normed, tokens[:, 0])), vit.norm(last(tokens))[:, 0]
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-9)

    direction = torch.randn_like(ours)
    ours.backward(direction)
    theirs.backward(direction)
    grad = {key: weight.grad for key, weight in block.weights.items()}
    assert grad.pop("final_weight") is None
    assert grad.pop("final_bias") is None
    grad["qkv_weight"] = torch.cat([grad.pop(f"{k}_weight") for k in ("query", "key", "value")])
    grad["qkv_bias"] = torch.cat(
        [grad.pop("query_bias"), torch.zeros(block.width), grad.pop("value_bias")]
    )
    expected = {
        "_".join(key.removesuffix(".gamma").split(".")[-2:]): weight.grad
        for key, weight in last.named_parameters()
    }
    torch.testing.assert_close(grad, expected, rtol=1e-8, atol=1e-8)


def test_a_variant_that_only_looks_foldable_is_not_folded():
    assert checked_fold(small_vit().eval())
    assert checked_fold(small_vit(qk_norm=True).eval()) is None
