"""Live views: fresh crops through the frozen blocks at every step, as in the published recipe."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch

from startover.backbone.tokens import Tokens
from startover.bank.frozen import FrozenBlocks
from startover.bank.packing import pack, unpack
from startover.bank.rotation import Rotation
from startover.bank.views import Request
from startover.io.images import ImageFile
from startover.runtime.devices import upload

# A view drawn from so many is a uniformly random crop, mirrored half of the time.
VIEWS = 2**31


class LiveViews:
    """With `rounded`, the tokens are those that a bank would hold."""

    def __init__(
        self, frozen: FrozenBlocks, files: Sequence[ImageFile], *, rounded: bool = False
    ) -> None:
        self.frozen, self.files, self.device, self.rounded = frozen, files, frozen.device, rounded
        self.rotation = Rotation(np.arange(len(files)), VIEWS)

    def stream(self, requests: Iterable[Request]) -> Iterator[Tokens]:
        for images, views, _ in requests:
            distinct = np.unique(images)  # each is decoded once
            wanted = [(self.files[image], views[images == image].tolist()) for image in distinct]
            parts = zip(*self.frozen.encode(wanted), strict=True)
            order = upload(np.argsort(np.argsort(images, kind="stable")), self.device)
            tokens = Tokens(*(torch.cat(part)[order] for part in parts))
            yield unpack(pack(tokens))._replace(layers=tokens.layers) if self.rounded else tokens
