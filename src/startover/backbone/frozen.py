"""The frozen blocks: every block of a ViT but the last, from pixels to tokens."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import timm
import torch
from torch import nn

from startover.backbone.views import Cropper, Tokens, unrounded
from startover.io.images import ImageFile, load_pixels
from startover.io.tensors import read_about, read_tensors
from startover.runtime.devices import half_precision, prefetch

TOKENS_PER_PASS = {"cpu": 2_100, "cuda": 70_000}
MOST_VIEWS_PER_PASS = 256


def load_vit(backbone: Path) -> Any:
    """The whole timm model, from the file that the stage `backbone` or `pack` wrote."""
    about = read_about(backbone)
    with torch.device("meta"):
        vit = timm.create_model(about["name"], img_size=about["image_size"], num_classes=0)
    stored = read_tensors(backbone)
    weights = {name: torch.from_numpy(stored[name]) for name in vit.state_dict()}
    vit.load_state_dict(weights, assign=True)
    return vit.eval()


class FrozenBlocks:
    def __init__(self, backbone: Path, cropper: Cropper, device: torch.device) -> None:
        self.cropper, self.device = cropper, device
        vit = load_vit(backbone).requires_grad_(False)
        self.eps = vit.blocks[-1].norm1.eps
        vit.blocks, vit.norm = vit.blocks[:-1], nn.Identity()
        self.vit = vit.to(device)
        self.mean, self.std = (
            255 * torch.tensor(vit.pretrained_cfg[key], device=device).view(3, 1, 1)
            for key in ("mean", "std")
        )
        self.shape = (vit.patch_embed.num_patches + vit.num_prefix_tokens, vit.embed_dim)
        # A power of two, so that the 256 views of a live step need no padding.
        fitting = max(1, TOKENS_PER_PASS[device.type] // self.shape[0])
        self.batch = min(2 ** (fitting.bit_length() - 1), MOST_VIEWS_PER_PASS)

    @torch.no_grad()
    def forward(self, crops: torch.Tensor) -> Tokens:
        """The tokens of (B, size, size, 3) uint8 crops."""
        pixels = (crops.permute(0, 3, 1, 2) - self.mean) / self.std
        with half_precision(self.device):
            tokens = self.vit.forward_features(pixels).float()
        normed = nn.functional.layer_norm(tokens, tokens.shape[-1:], eps=self.eps)
        return unrounded(normed.half(), tokens[:, 0].clone())

    def encode(self, wanted: Iterable[tuple[ImageFile, Sequence[int]]]) -> Iterator[Tokens]:
        """The tokens of these views of these images, in order, a pass at a time.

        Every pass is padded to one shape, because kernels are chosen by shape and round
        differently: a view must not depend on the batch that it happened to be in.
        """
        crops = self._crops(wanted)
        while batch := list(islice(crops, self.batch)):
            padded = self.forward(torch.stack(batch + batch[:1] * (self.batch - len(batch))))
            yield Tokens(*(part[: len(batch)] for part in padded))

    def _crops(self, wanted: Iterable[tuple[ImageFile, Sequence[int]]]) -> Iterator[torch.Tensor]:
        """Threads decode each image once; its views are cut on the device."""
        size = self.cropper.size
        reading = {"upright": self.cropper.upright, "profiles": self.cropper.profiles}
        decoded = prefetch(
            lambda item: (item, load_pixels(item[0], size, **reading)),
            wanted,
            ahead=torch.get_num_threads() if self.device.type == "cuda" else 1,
        )
        for (file, views), array in decoded:
            # Pinning each small image would cost more than the copy.
            pixels = torch.from_numpy(array).to(self.device, non_blocking=True)
            for view in views:
                yield self.cropper.crop(pixels, file.hash, view)
