"""Whether a job has a GPU, and which of the machine's it may use. This needs no torch or faiss."""

import os
import random
import shutil
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

from startover.runtime.progress import log

SLURM_GRANTS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")
SUBMITTED = "STARTOVER_SUBMITTED"  # set in jobs of the Slurm profile, whose GPUs are theirs alone
SECONDS_BETWEEN_TRIES, DRIVER_SECONDS = 1.0, 20

_held: dict[int, Any] = {}  # the locks last until the process ends, however it ends


def expected(setting: str) -> bool:
    """Whether the setting `device` calls for a GPU here. It is then an error to go without."""
    if setting != "auto":
        return setting == "cuda"
    if any(name in os.environ for name in SLURM_GRANTS):
        return True
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles")
    return not hidden and "SLURM_JOB_ID" not in os.environ and bool(cards())


@cache
def cards() -> list[str]:
    """Each GPU's name and driver. Another process asks, which a broken driver may crash or hang."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        lines = subprocess.check_output(query, text=True, timeout=DRIVER_SECONDS).splitlines()
    except (OSError, subprocess.SubprocessError):
        log.warning("nvidia-smi finds no working GPU.")
        return []
    return [line.replace(", ", " with driver ") for line in lines]


def claim(wanted: int, visible: int) -> list[int]:
    """`wanted` of the `visible` GPUs that no other job of ours is using. Waits for them."""
    if SUBMITTED in os.environ and "SLURM_JOB_ID" in os.environ:
        return list(range(wanted))
    if len(_held) < wanted and not _try(wanted, visible):
        log.info("waiting for a free GPU")
        while not _try(wanted, visible):
            time.sleep(SECONDS_BETWEEN_TRIES * (0.5 + random.random()))
    return sorted(_held)[:wanted]


def _try(wanted: int, visible: int) -> bool:
    """All or none: two jobs that each held half of what they need would wait for ever."""
    from startover.runtime.locks import try_lock  # here, because every step imports this module

    folder = Path(tempfile.gettempdir(), f"startover-gpus-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = listed.split(",")[:visible] if listed else map(str, range(visible))
    for index, name in enumerate(names):
        # Slurm numbers each allocation's GPUs from 0.
        if lock := try_lock(folder / f"{os.environ.get('SLURM_JOB_ID', 'local')}-{name.strip()}"):
            _held[index] = lock
        if len(_held) == wanted:
            return True
    release()
    return False


def release() -> None:
    while _held:
        _held.popitem()[1].release()
