"""The choice of CPU or GPU, and moving data to it without waiting."""

import ctypes
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch

from startover.errors import UserError

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h

Item = TypeVar("Item")
Result = TypeVar("Result")


def choose_device(setting: str) -> torch.device:
    if setting != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if setting == "cuda":
        raise UserError("device is 'cuda', but torch finds no usable GPU. Set device: auto or cpu.")
    _reuse_freed_memory()
    return torch.device("cpu")


def _reuse_freed_memory() -> None:
    """Left alone, glibc returns every gradient to the kernel and faults it in again next step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)  # the largest that it accepts
        libc.mallopt(M_TRIM_THRESHOLD, 2**30)


def upload(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """The array on the device. The host does not wait for the copy."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def prefetch(
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 1
) -> Iterator[Result]:
    """`map`, with threads working on the next `ahead` items while a result is in use."""
    with ThreadPoolExecutor(ahead) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
