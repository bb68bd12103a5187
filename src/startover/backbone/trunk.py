"""The part of a backbone that is never trained, as one module from pixels to tokens."""

from typing import Any

import torch
from torch import nn

DEPTHS = 0.5, 0.75  # the shares of the blocks after which the tokens are summarised


class Trunk(nn.Module):
    """All blocks but the last, which it removes from the model. If that cannot be folded, all."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(
        self, model: Any, mean: list[float], std: list[float], foldable: bool, layered: bool = True
    ) -> None:
        super().__init__()
        self.model, self.foldable = model.requires_grad_(False), foldable
        if foldable:
            self.eps = model.blocks[-1].norm1.eps
            self.layers = sorted({max(0, int(d * len(model.blocks)) - 1) for d in DEPTHS}) * layered
            model.blocks, model.norm = model.blocks[:-1], nn.Identity()
        for name, values in ("mean", mean), ("std", std):
            self.register_buffer(name, 255 * torch.tensor(values).view(-1, 1, 1))
        self.eval()

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """Of (B, size, size, 3) uint8 crops: (B, T, D) normalised tokens, and the CLS token.

        If `layered`, also the mean and deviation of the patches' tokens in two earlier layers.
        A model that is not folded gives no tokens, and its feature in place of the CLS token.
        """
        pixels = (crops.permute(0, 3, 1, 2).float() - self.mean) / self.std
        if not self.foldable:
            features = self.model(pixels).float()
            return features[:, None][:, :0], features
        if self.layers:
            tokens, earlier = self.model.forward_intermediates(
                pixels, self.layers, output_fmt="NLC"
            )
        else:
            tokens, earlier = self.model.forward_features(pixels), []
        normed, *earlier = (
            nn.functional.layer_norm(each.float(), [self.model.embed_dim], eps=self.eps)
            for each in (tokens, *earlier)
        )
        parts = [part for each in earlier for part in (each.mean(1), each.std(1))]
        return normed, tokens[:, 0].float().clone(), *([torch.cat(parts, 1)] if parts else [])
