"""Live views: fresh crops through the frozen blocks at every step, as in the published recipe."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch

from startover.backbone.frozen import FrozenBlocks
from startover.backbone.images import ImageFile
from startover.backbone.views import Request, Tokens
from startover.devices import upload


class LiveViews:
    # A view drawn from so many is a uniformly random crop, mirrored half of the time.
    views = 2**31

    def __init__(self, frozen: FrozenBlocks, files: Sequence[ImageFile]) -> None:
        self.frozen, self.files, self.device = frozen, files, frozen.device

    def stream(self, requests: Iterable[Request]) -> Iterator[Tokens]:
        for images, views in requests:
            distinct = np.unique(images)  # each is decoded once
            wanted = [(self.files[image], views[images == image].tolist()) for image in distinct]
            parts = zip(*self.frozen.encode(wanted), strict=True)
            order = upload(np.argsort(np.argsort(images, kind="stable")), self.device)
            yield Tokens(*(torch.cat(part)[order] for part in parts))
