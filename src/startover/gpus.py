"""Which of the machine's GPUs a job may use. This needs neither torch nor faiss."""

import fcntl
import os
import random
import tempfile
import time
from pathlib import Path
from typing import IO

from startover.progress import log

LARGE_IMAGES = 20_000  # with fewer, one core does any step but the network's in seconds
SLURM_GRANTS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")
SECONDS_BETWEEN_TRIES = 1.0

_held: dict[int, IO[str]] = {}  # the locks last until the process ends, however it ends


def granted() -> bool:
    """Whether Slurm gave this job a GPU."""
    return any(name in os.environ for name in SLURM_GRANTS)


def claim(wanted: int, visible: int) -> list[int]:
    """`wanted` of the `visible` GPUs that no other job of ours is using. Waits for them."""
    if len(_held) < wanted and not _try(wanted, visible):
        log.info("waiting for a free GPU")
        while not _try(wanted, visible):
            time.sleep(SECONDS_BETWEEN_TRIES * (0.5 + random.random()))
    return sorted(_held)[:wanted]


def _try(wanted: int, visible: int) -> bool:
    """All or none: two jobs that each held half of what they need would wait for ever."""
    folder = Path(tempfile.gettempdir(), f"startover-gpus-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = listed.split(",")[:visible] if listed else map(str, range(visible))
    for index, name in enumerate(names):
        # Slurm numbers each allocation's GPUs from 0.
        file = (folder / f"{os.environ.get('SLURM_JOB_ID', 'local')}-{name.strip()}").open("a")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _held[index] = file
        except BlockingIOError:
            file.close()
        if len(_held) == wanted:
            return True
    while _held:
        _held.popitem()[1].close()
    return False
