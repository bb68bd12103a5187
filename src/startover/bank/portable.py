"""The network of a model file that `pack` wrote, which gives the features of its run."""

from pathlib import Path

import numpy as np

from startover.backbone.folded import Blend, load_block
from startover.bank.features import Mixing, extract
from startover.bank.frozen import FrozenBlocks
from startover.bank.live import LiveViews
from startover.bank.views import Cropper
from startover.io.images import ImageFile
from startover.io.tensors import read_about
from startover.runtime.devices import choose_device


class PortableNetwork:
    def __init__(self, path: Path, device: str, mixing: Mixing | None) -> None:
        self.about = about = read_about(path)
        self.mixing = mixing
        cropper = Cropper(**about["cropper"], profiles=about.get("profiles", False))
        block = load_block(path)
        self.block = Blend(load_block(path, "start."), block) if about.get("blended") else block
        self.frozen = FrozenBlocks(path, cropper, choose_device(device))

    def __call__(self, files: list[ImageFile], views: int | None = None) -> np.ndarray:
        source = LiveViews(self.frozen, files, rounded=self.about.get("rounded", False))
        averaged = views or self.about.get("averaged", 1)
        return extract(self.block, source, averaged=averaged, mixing=self.mixing)
