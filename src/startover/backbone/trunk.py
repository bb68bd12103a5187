"""The part of a backbone that is never trained, as one module from pixels to tokens."""

from typing import Any

import torch
from torch import nn


class Trunk(nn.Module):
    """All blocks but the last, which it removes from the model. If that cannot be folded, all."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, model: Any, mean: list[float], std: list[float], foldable: bool) -> None:
        super().__init__()
        self.model, self.foldable = model.requires_grad_(False), foldable
        if foldable:
            self.eps = model.blocks[-1].norm1.eps
            model.blocks, model.norm = model.blocks[:-1], nn.Identity()
        for name, values in ("mean", mean), ("std", std):
            self.register_buffer(name, 255 * torch.tensor(values).view(-1, 1, 1))
        self.eval()

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Of (B, size, size, 3) uint8 crops: (B, T, D) normalised tokens, and the CLS token.

        A model that is not folded gives no tokens, and its feature in place of the CLS token.
        """
        pixels = (crops.permute(0, 3, 1, 2).float() - self.mean) / self.std
        if not self.foldable:
            features = self.model(pixels).float()
            return features[:, None][:, :0], features
        tokens = self.model.forward_features(pixels).float()
        normed = nn.functional.layer_norm(tokens, [self.model.embed_dim], eps=self.eps)
        return normed, tokens[:, 0].clone()
