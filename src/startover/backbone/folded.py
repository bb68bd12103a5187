"""The last block of a ViT, folded so that only its CLS output is computed.

One query needs no keys and no values. The key weights move to the query's side, the value
weights behind the weighted sum, and the attention runs on the banked tokens as they are.
docs/engine.md has the derivation.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from startover.backbone.tokens import Tokens
from startover.backbone.unfolding import folded, last_block
from startover.io.tensors import read_about, read_tensors, tensor_names

PIECE_BYTES = 6 * 2**20  # of float32 tokens at a time, so that they stay in the CPU's cache
ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "quick_gelu": lambda hidden: hidden * torch.sigmoid(1.702 * hidden),  # CLIP's
}


def _pieces(tokens: torch.Tensor, dtype: torch.dtype) -> Iterator[tuple[slice, torch.Tensor]]:
    """The batch, widened to `dtype` piece by piece in one buffer. A GPU takes it whole."""
    count = len(tokens)
    step = count if tokens.is_cuda else max(1, PIECE_BYTES // (4 * tokens[0].numel()))
    buffer = tokens.new_empty((min(step, count), *tokens.shape[1:]), dtype=dtype)
    for start in range(0, count, step):
        rows = slice(start, min(start + step, count))
        yield rows, buffer[: rows.stop - start].copy_(tokens[rows])


class _Attend(torch.autograd.Function):
    """softmax(probes . tokens) @ tokens, for (B, H, D) probes and constant (B, T, D) tokens."""

    @staticmethod
    def forward(ctx: Any, probes: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
        weights = probes.new_empty((*probes.shape[:2], tokens.shape[1]))
        pooled = probes.new_empty(probes.shape)
        for rows, piece in _pieces(tokens, probes.dtype):
            torch.softmax(probes[rows] @ piece.mT, -1, out=weights[rows])
            torch.bmm(weights[rows], piece, out=pooled[rows])
        ctx.save_for_backward(tokens, weights)
        return pooled

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        tokens, weights = ctx.saved_tensors
        result = gradient.new_empty(gradient.shape)
        for rows, piece in _pieces(tokens, gradient.dtype):
            pulls = weights[rows] * (gradient[rows] @ piece.mT)
            pulls.addcmul_(weights[rows], pulls.sum(-1, keepdim=True), value=-1)
            torch.bmm(pulls, piece, out=result[rows])
        return result, None


class FoldedBlock(nn.Module):
    """The last block and the frozen final norm: from `Tokens` to (B, D) features."""

    def __init__(
        self, weights: dict[str, torch.Tensor], *, heads: int, eps: float, activation: str = "gelu"
    ) -> None:
        super().__init__()
        self.heads, self.eps, self.activation = heads, eps, activation
        self.width = len(weights["norm1_weight"])
        self.weights = nn.ParameterDict(
            {
                name: nn.Parameter(tensor, requires_grad=not name.startswith("final_"))
                for name, tensor in sorted(weights.items())
            }
        )

    def about(self) -> dict[str, Any]:
        """What a model file holds beside the weights."""
        return {"heads": self.heads, "eps": self.eps, "activation": self.activation}

    def forward(self, tokens: Tokens) -> torch.Tensor:
        row = tokens.cls + self._scaled(self._linear(self._attention(tokens), "proj"), "ls1")
        hidden = self._linear(self._norm(row, "norm2"), "fc1")
        if hidden.shape[1] == self.weights["fc2_weight"].shape[1]:
            hidden = ACTIVATIONS[self.activation](hidden)
        else:  # the SwiGLU of DINOv2's giant model
            gate, value = hidden.chunk(2, dim=1)
            hidden = functional.silu(gate) * value
        return self._norm(row + self._scaled(self._linear(hidden, "fc2"), "ls2"), "final")

    def _attention(self, tokens: Tokens) -> torch.Tensor:
        gain, bias = self.weights["norm1_weight"], self.weights["norm1_bias"]
        by_head = (self.heads, -1, self.width)
        queries = self._linear(self._norm(tokens.cls, "norm1"), "query")
        queries = queries.unflatten(1, (self.heads, -1)).transpose(0, 1)  # (H, B, D / H)
        keys = (self.weights["key_weight"] * gain).view(by_head)
        probes = (queries * queries.shape[-1] ** -0.5) @ keys
        # The centre adds the same to every token's logit, so the softmax drops it.
        step, centre = tokens.step[:, None], tokens.centre[:, None]
        scaled = (probes.transpose(0, 1) * step).to(probes.dtype)
        pooled = _Attend.apply(scaled, tokens.codes) * step + centre
        values = (self.weights["value_weight"] * gain).view(by_head)
        mixed = pooled.transpose(0, 1) @ values.mT
        return mixed.transpose(0, 1).flatten(1) + self._linear(bias, "value")

    def _linear(self, rows: torch.Tensor, name: str) -> torch.Tensor:
        return functional.linear(rows, self.weights[f"{name}_weight"], self.weights[f"{name}_bias"])

    def _norm(self, rows: torch.Tensor, name: str) -> torch.Tensor:
        gain, bias = self.weights[f"{name}_weight"], self.weights[f"{name}_bias"]
        return functional.layer_norm(rows, (self.width,), gain, bias, self.eps)

    def _scaled(self, rows: torch.Tensor, name: str) -> torch.Tensor:
        return rows * self.weights[name] if name in self.weights else rows


def fold(vit: Any) -> FoldedBlock:
    """A copy of a timm ViT's last block."""
    block, last = vit.blocks[-1], f"blocks.{len(vit.blocks) - 1}."
    state = block.state_dict(prefix=last) | vit.norm.state_dict(prefix="norm.")
    arrays = folded({name: tensor.cpu().numpy() for name, tensor in state.items()})
    weights = {name: torch.tensor(array) for name, array in arrays.items()}
    return FoldedBlock(weights, heads=block.attn.num_heads, eps=block.norm1.eps)


class NoBlock(nn.Module):
    """For a backbone that cannot be folded, whose frozen part gives the feature itself."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, tokens: Tokens) -> torch.Tensor:
        return tokens.cls


class Blend(nn.Module):
    """The mean of two blocks' unit features. The pretrained one keeps what training forgets."""

    def __init__(self, pretrained: FoldedBlock, trained: FoldedBlock) -> None:
        super().__init__()
        self.blocks, self.width = nn.ModuleList([pretrained, trained]), trained.width

    def forward(self, tokens: Tokens) -> torch.Tensor:
        return torch.stack([functional.normalize(block(tokens)) for block in self.blocks]).mean(0)


def load_block(model: Path, prefix: str = "block.") -> Any:
    """The block of any model file, pretrained or trained."""
    about, arrays = read_about(model), read_tensors(model, f"{prefix}weights.")
    if "heads" not in about:
        return NoBlock(about["shape"][1])
    if not arrays:  # it has timm's names
        last = last_block(tensor_names(model))
        parts = ((start, read_tensors(model, start)) for start in (last, "norm."))
        arrays = folded({start + name: part[name] for start, part in parts for name in part})
    weights = {name: torch.tensor(array) for name, array in arrays.items()}
    shape = {key: about[key] for key in ("heads", "eps", "activation") if key in about}
    return FoldedBlock(weights, **shape)
