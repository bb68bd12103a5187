"""Reading views from the bank on disk, in few and large pieces."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from startover.backbone.packing import unpack
from startover.backbone.rotation import Rotation
from startover.backbone.shards import Location, locate, read_rows
from startover.backbone.views import Request, Tokens
from startover.errors import UserError
from startover.runtime.devices import prefetch

READERS = {"cpu": 1, "cuda": 4}  # threads that read ahead


class DiskBank:
    """For one pass over the images in the order of `rotation`. Training uses a `Window` on it."""

    def __init__(
        self, bank: Path, images: Sequence[str], views: int | list[int], device: torch.device
    ) -> None:
        """`views` counts the first views of each image, or lists the numbers of those to use."""
        numbers = views if isinstance(views, list) else list(range(views))
        self.device = device
        self.rotation = Rotation(np.argsort(images, kind="stable"), len(numbers))
        shards, shard, row = locate(bank, images, max(numbers) + 1)
        self.location = Location(shards, shard[:, numbers], row[:, numbers])
        if absent := int((self.location.shard < 0).sum()):
            raise UserError(f"The bank {bank} lacks {absent} views. Run the workflow again.")
        self.shape = self.location.shards[0].shape

    def stream(self, requests: Iterable[Request]) -> Iterator[Tokens]:
        batches = prefetch(
            lambda r: self.read(r.images, r.views), requests, READERS[self.device.type]
        )
        return (unpack(packed.to(self.device, non_blocking=True)) for packed in batches)

    def read(self, images: np.ndarray, views: np.ndarray) -> torch.Tensor:
        """These views, packed, in the host's memory."""
        pinned = self.device.type == "cuda"
        packed = torch.empty((len(images), *self.shape), dtype=torch.int8, pin_memory=pinned)
        numbers, rows = self.location.shard[images, views], self.location.row[images, views]
        buffers = packed.numpy()
        for number in np.unique(numbers):
            wanted = np.flatnonzero(numbers == number)
            read_rows(self.location.shards[number], rows[wanted], [buffers[at] for at in wanted])
        return packed
