"""Running one training in several processes of one machine, a GPU each."""

import os
import tempfile
from collections.abc import Callable
from typing import Any

import torch
from torch import distributed
from torch.multiprocessing.spawn import ProcessRaisedException, spawn

from startover.errors import UserError
from startover.runtime.devices import activate
from startover.runtime.progress import destination, log_to

Work = Callable[[torch.device], None]


def share() -> tuple[int, int]:
    """This process's number, and how many take part."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def run_on_each(devices: list[torch.device], work: Work) -> None:
    """Call `work` in a process per device. If one fails or is killed, all end."""
    if len(devices) == 1:
        return work(devices[0])
    for library in "GLOO", "NCCL":  # their ports stay closed to the network
        os.environ.setdefault(f"{library}_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as folder:
        try:
            spawn(_join, (devices, work, destination, f"{folder}/meeting"), len(devices))
        except ProcessRaisedException as error:
            _, mistake, message = str(error).rpartition("startover.errors.UserError: ")
            if mistake:
                raise UserError(message.strip()) from None
            raise


def _join(
    rank: int, devices: list[torch.device], work: Work, logs: dict[str, Any], meeting: str
) -> None:
    if rank == 0 and logs:
        log_to(**logs)
    torch.set_num_threads(max(1, torch.get_num_threads() // len(devices)))
    device = activate(devices[rank])
    distributed.init_process_group(
        "nccl" if device.type == "cuda" else "gloo",
        store=distributed.FileStore(meeting, len(devices)),
        rank=rank,
        world_size=len(devices),
    )
    work(device)
    distributed.destroy_process_group()
