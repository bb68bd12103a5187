"""The frozen blocks: every block of a backbone but a folded last one, from files to tokens."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from startover.backbone.tokens import Tokens, unrounded
from startover.backbone.trunk import Trunk
from startover.bank.views import Cropper
from startover.io.images import ImageFile, load_pixels
from startover.io.tensors import read_about, read_tensors
from startover.runtime.devices import half_precision, prefetch

TOKENS_PER_PASS = {"cpu": 2_100, "cuda": 70_000}
MOST_VIEWS_PER_PASS, INT8_VIEWS_PER_PASS = 256, 64


def load_vit(backbone: Path) -> Any:
    """The whole timm model, from the file that the stage `backbone` or `pack` wrote."""
    import timm  # here, because that takes seconds

    about = read_about(backbone)
    arguments = about.get("arguments", {"img_size": about["image_size"]})
    # Other models than plain ViTs have buffers that are not stored, and must be computed.
    with torch.device("meta") if "heads" in about else nullcontext():
        vit = timm.create_model(about["name"], **arguments, num_classes=0)
    stored = read_tensors(backbone)
    weights = {
        name: torch.from_numpy(stored[name]).view(tensor.shape)
        for name, tensor in vit.state_dict().items()
    }
    vit.load_state_dict(weights, assign=True)
    return vit.eval()


class FrozenBlocks:
    def __init__(self, backbone: Path, cropper: Cropper, device: torch.device) -> None:
        about = read_about(backbone)
        self.cropper, self.int8 = cropper, about.get("int8", False)
        self.device = torch.device("cpu") if self.int8 else device
        self.trunk: Any
        if self.int8:
            from startover.backbone.quantised import QuantisedTrunk

            self.trunk = QuantisedTrunk(read_tensors(backbone, "onnx")[""])
            self.shape, self.batch = tuple(about["shape"]), INT8_VIEWS_PER_PASS
            return
        vit = load_vit(backbone)
        mean, std = ((vit.pretrained_cfg | about)[key] for key in ("mean", "std"))
        self.trunk = Trunk(vit, mean, std, "heads" in about, cropper.whole).to(device)
        self.shape = tuple(
            about.get("shape")
            or (vit.patch_embed.num_patches + vit.num_prefix_tokens, vit.embed_dim)
        )
        # A power of two, so that the 256 views of a live step need no padding.
        tokens = self.shape[0] or (cropper.size // 16) ** 2
        fitting = max(1, TOKENS_PER_PASS[device.type] // tokens)
        self.batch = min(2 ** (fitting.bit_length() - 1), MOST_VIEWS_PER_PASS)

    @torch.no_grad()
    def forward(self, crops: torch.Tensor) -> Tokens:
        """The tokens of (B, size, size, 3) uint8 crops."""
        with half_precision(self.device):
            normed, cls, *layers = self.trunk(crops)
        return unrounded(
            normed.half(), cls, layers[0].half() if layers and self.cropper.whole else None
        )

    def encode(self, wanted: Iterable[tuple[ImageFile, Sequence[int]]]) -> Iterator[Tokens]:
        """The tokens of these views of these images, in order, a pass at a time.

        Every pass is padded to one shape, because kernels are chosen by shape and round
        differently: a view must not depend on the batch that it happened to be in.
        """
        crops = self._crops(wanted)
        while batch := list(islice(crops, self.batch)):
            padding = [] if self.int8 else batch[:1] * (self.batch - len(batch))
            padded = self.forward(torch.stack(batch + padding))
            yield Tokens(*(part[: len(batch)] for part in padded))

    def _crops(self, wanted: Iterable[tuple[ImageFile, Sequence[int]]]) -> Iterator[torch.Tensor]:
        """Threads decode each image once; the published crops are cut on the device."""
        cropper = self.cropper
        reading = {"upright": cropper.upright, "profiles": cropper.profiles, "whole": cropper.whole}

        def decoded(item: tuple[ImageFile, Sequence[int]]) -> tuple[Any, np.ndarray]:
            pixels = load_pixels(item[0], cropper.size, **reading)
            return item, cropper.frames(pixels, item[1]) if cropper.whole else pixels

        for (file, views), array in prefetch(decoded, wanted, ahead=torch.get_num_threads()):
            # Pinning each small image would cost more than the copy.
            pixels = torch.from_numpy(array).to(self.device, non_blocking=True)
            yield from (
                pixels if cropper.whole else (cropper.crop(pixels, file.hash, v) for v in views)
            )
