"""Reading batches from the bank: from disk one step ahead, or from GPU memory if it fits."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
import torch

from startover.backbone.shards import locate, read_view, view_bytes
from startover.backbone.views import Request, Source, Tokens
from startover.devices import prefetch, upload
from startover.errors import UserError

GPU_RESERVE_BYTES = 3 * 2**30  # kept free for the network and a step's temporaries
VIEWS_PER_UPLOAD = 256


class DiskBank:
    def __init__(self, bank: Path, images: Sequence[str], views: int, device: torch.device) -> None:
        self.views, self.device = views, device
        self.location = locate(bank, images, views)
        if absent := int((self.location.shard < 0).sum()):
            raise UserError(f"The bank {bank} lacks {absent} views. Run the workflow again.")
        self.shape = self.location.shards[0].shape

    def stream(self, requests: Iterable[Request]) -> Iterator[Tokens]:
        buffers: dict[tuple[int, int], Tokens] = {}

        def read(job: tuple[int, Request]) -> Tokens:
            turn, request = job
            key = (turn, len(request.images))
            # A CPU takes turns between two buffers. Pinned ones may still be on their way
            # to the GPU, so there torch's allocator decides when one is free.
            if key not in buffers or self.device.type == "cuda":
                buffers[key] = self._allocate(len(request.images))
            return self._read(request, buffers[key])

        for batch in prefetch(read, zip(cycle((0, 1)), requests)):
            yield Tokens(*(part.to(self.device, non_blocking=True) for part in batch))

    def _allocate(self, count: int) -> Tokens:
        pinned = self.device.type == "cuda"
        return Tokens(
            torch.empty((count, *self.shape), dtype=torch.float16, pin_memory=pinned),
            torch.empty((count, self.shape[1]), pin_memory=pinned),
        )

    def _read(self, request: Request, batch: Tokens) -> Tokens:
        shards, numbers, rows = self.location
        places = numbers[request].tolist(), rows[request].tolist()
        for number, row, *buffers in zip(*places, *(part.numpy() for part in batch), strict=True):
            read_view(shards[number], row, *buffers)
        return batch


class ResidentBank:
    """A bank copied whole to its device, so that a batch is one gather."""

    def __init__(self, disk: DiskBank) -> None:
        self.views, self.device = disk.views, disk.device
        count = disk.location.shard.size
        self.normed = torch.empty((count, *disk.shape), dtype=torch.float16, device=self.device)
        self.cls = torch.empty((count, disk.shape[1]), device=self.device)
        starts = range(0, count, VIEWS_PER_UPLOAD)
        blocks = [slice(start, min(start + VIEWS_PER_UPLOAD, count)) for start in starts]
        requests = (Request(*divmod(np.r_[block], self.views)) for block in blocks)
        for block, batch in zip(blocks, disk.stream(requests), strict=True):
            self.normed[block], self.cls[block] = batch

    def stream(self, requests: Iterable[Request]) -> Iterator[Tokens]:
        for request in requests:
            rows = upload(request.images * self.views + request.views, self.device)
            yield Tokens(self.normed[rows], self.cls[rows])


def resident_if_it_fits(disk: DiskBank) -> Source:
    if disk.device.type != "cuda":
        return disk
    needed = disk.location.shard.size * view_bytes(disk.shape)
    free, _ = torch.cuda.mem_get_info(disk.device)
    return ResidentBank(disk) if needed + GPU_RESERVE_BYTES < free else disk
