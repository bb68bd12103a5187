"""What passes from the frozen blocks to the last one."""

from typing import NamedTuple

import torch


class Tokens(NamedTuple):
    """What the frozen blocks hand to the last block, for B views."""

    # After a LayerNorm without gain and bias, the tokens are centre + step * codes.
    codes: torch.Tensor  # (B, T, D) int8, or float16 if they are not rounded
    centre: torch.Tensor  # (B, D) float16
    step: torch.Tensor  # (B, D) float16
    cls: torch.Tensor  # (B, D) float32, the CLS token before that norm
    layers: torch.Tensor  # (B, L) float16, a summary of earlier layers; L is 0 without one


def unrounded(
    normed: torch.Tensor, cls: torch.Tensor, layers: torch.Tensor | None = None
) -> Tokens:
    """(B, T, D) normalised tokens as they are."""
    zeros = torch.zeros_like(cls, dtype=torch.float16)
    return Tokens(normed, zeros, zeros + 1, cls, zeros[:, :0] if layers is None else layers)
