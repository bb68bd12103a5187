"""The part of the bank that a training holds on its device, and renews as it goes on."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import torch

from startover.backbone.tokens import Tokens
from startover.bank.disk import READERS, DiskBank
from startover.bank.packing import unpack
from startover.bank.rotation import Piece, Rotation
from startover.bank.views import Request
from startover.errors import UserError
from startover.runtime.devices import prefetch, upload

CPU_GB, GPU_GB = 2, 10  # every card from 16 GB on holds the same, and so draws the same batches
GPU_SHARE = 0.65  # of a smaller card
PIECE_BYTES = 64 * 2**20


def usual_gigabytes(device: torch.device) -> float:
    if device.type == "cpu":
        return CPU_GB
    return min(GPU_GB, GPU_SHARE * torch.cuda.get_device_properties(device).total_memory / 1e9)


class Window:
    """Requests must follow `rotation`. Without `gigabytes` the window holds every view."""

    def __init__(self, disk: DiskBank, gigabytes: float | None, epochs: int = 1) -> None:
        self.disk, self.device, size = disk, disk.device, math.prod(disk.shape)
        room = None if gigabytes is None else int(gigabytes * 1e9 / size)
        self.rotation = Rotation(
            disk.rotation.order, disk.rotation.views, room, PIECE_BYTES // size, epochs
        )
        try:
            shape = (self.rotation.slots, *disk.shape)
            self.packed = torch.empty(shape, dtype=torch.int8, device=self.device)
        except torch.OutOfMemoryError as error:
            raise UserError(
                f"The GPU has no room for {self.rotation.slots * size / 1e9:.1f} GB of views. "
                "Stop other programs that use it, or lower window_gb."
            ) from error
        self.slots = np.empty(disk.location.shard.shape, np.int64)  # of each image's views
        self.position: int | None = None

    def stream(self, requests: Iterable[Request]) -> Iterator[Tokens]:
        batch = self.packed[:0]
        for request in requests:
            self._move_to(request.position)
            if len(batch) != len(request.images):
                batch = self.packed.new_empty((len(request.images), *self.disk.shape))
            rows = upload(self.slots[request.images, request.views], self.device)
            # Whole words are gathered several times faster than single bytes.
            torch.index_select(_words(self.packed), 0, rows, out=_words(batch))
            yield unpack(batch)

    def _move_to(self, position: int) -> None:
        if self.position is None or position < self.position:
            pieces = self.rotation.pieces(position)
            self.arriving = prefetch(self._read, pieces, READERS[self.device.type])
            self.position = position - self.rotation.length
        while self.position < position:
            piece, packed = next(self.arriving)
            self.packed[piece.slot : piece.slot + len(packed)].copy_(packed, non_blocking=True)
            self.slots[piece.images, piece.views] = piece.slot + np.arange(len(packed))
            self.position = piece.position

    def _read(self, piece: Piece) -> tuple[Piece, torch.Tensor]:
        return piece, self.disk.read(piece.images, piece.views)


def _words(packed: torch.Tensor) -> torch.Tensor:
    return packed.flatten(1).view(torch.int64)
