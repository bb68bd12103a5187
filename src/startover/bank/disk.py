"""Reading views from the bank on disk, in few and large pieces."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from startover.backbone.tokens import Tokens
from startover.bank.packing import unpack
from startover.bank.rotation import Rotation
from startover.bank.shards import Location, Shard, layers_of, locate, read_rows
from startover.bank.views import Request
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
        summaries = list(map(layers_of, self.location.shards))

        def both(request: Request) -> tuple[torch.Tensor, torch.Tensor]:
            return self.read(*request[:2]), self.read(*request[:2], summaries)

        for packed, layers in prefetch(both, requests, READERS[self.device.type]):
            tokens = unpack(packed.to(self.device, non_blocking=True))
            yield (
                tokens._replace(layers=layers[:, 0].view(torch.float16))
                if layers.numel()
                else tokens
            )

    def read(
        self, images: np.ndarray, views: np.ndarray, shards: Sequence[Shard] = ()
    ) -> torch.Tensor:
        """These views, packed, in the host's memory. `shards` stand in for the bank's own."""
        shards, pinned = shards or self.location.shards, self.device.type == "cuda"
        packed = torch.empty((len(images), *shards[0].shape), dtype=torch.int8, pin_memory=pinned)
        numbers, rows = self.location.shard[images, views], self.location.row[images, views]
        buffers = packed.numpy()
        for number in np.unique(numbers) if packed.numel() else ():
            wanted = np.flatnonzero(numbers == number)
            read_rows(shards[number], rows[wanted], [buffers[at] for at in wanted])
        return packed
