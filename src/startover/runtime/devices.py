"""The choice of CPU or GPU, and moving data to it without waiting."""

import ctypes
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch

from startover.errors import WRONG_BUILD, UserError
from startover.runtime import gpus

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
SIGNS_OF_A_WRONG_BUILD = ("too old", "insufficient", "no kernel image", "not compiled with CUDA")


def choose_device(setting: str) -> torch.device:
    return choose_devices(setting, 1)[0]


def choose_devices(setting: str, count: int) -> list[torch.device]:
    """A device for each of `count` processes. A single one is made this process's."""
    devices = [torch.device("cpu")] * count
    if gpus.expected(setting) or (setting == "auto" and torch.cuda.is_available()):
        try:
            torch.cuda.init()
            visible = torch.cuda.device_count()
            if visible < count:
                raise UserError(
                    f"The dataset's `processes` asks for {count} GPUs, but there are {visible}."
                )
            devices = [torch.device("cuda", index) for index in gpus.claim(count, visible)]
            torch.ones(1, device=devices[0]).sum().item()  # fails on a card that the build lacks
        except (RuntimeError, AssertionError) as error:
            raise UserError(_unusable(str(error).strip().splitlines()[0])) from error
    return [activate(devices[0])] if count == 1 else devices


def _unusable(cause: str) -> str:
    if not any(sign in cause for sign in SIGNS_OF_A_WRONG_BUILD):
        return (
            f"This job has or wants a GPU, but torch cannot use one: {cause}\n"
            "  Mend the driver, or set device: cpu to compute without it."
        )
    build = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU alone"
    return (
        f"{WRONG_BUILD}: torch {torch.__version__} is built for {build}, and the machine has "
        f"{next(iter(gpus.cards()), 'a GPU that nvidia-smi does not name')}.\n"
        "  `make install FAISS=gpu CUDA=12` serves drivers from 525 and cards from the V100 on.\n"
        "  `make install FAISS=gpu CUDA=13` serves drivers from 580 and cards from the T4 on.\n"
        "  With pip, the first is the extra `cuda12`. To do without the GPU, set device: cpu.\n"
        f"  torch says: {cause}"
    )


def half_precision(device: torch.device) -> torch.autocast:
    """For the frozen blocks on a GPU. Older cards only emulate bfloat16, and slowly."""
    if device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.autocast("cuda", torch.float16)
    return torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda")


def activate(device: torch.device) -> torch.device:
    if device.type == "cuda":
        torch.cuda.set_device(device)
    else:
        _reuse_freed_memory()
    return device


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


def prefetch[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 1
) -> Iterator[Result]:
    """`map`, with threads working on the next `ahead` items while a result is in use."""
    # A new thread starts on GPU 0, which may be another job's.
    gpu = torch.cuda.current_device() if torch.cuda.is_initialized() else -1
    with ThreadPoolExecutor(ahead, initializer=torch.cuda.set_device, initargs=(gpu,)) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
