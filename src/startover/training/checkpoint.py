"""The file from which an interrupted training goes on."""

import time
from pathlib import Path

from startover.errors import UserError
from startover.io.tensors import read_about
from startover.runtime.progress import log

LEAST_SECONDS = 2
WORK_PER_WRITING = 50  # so that checkpoints take a fiftieth of the time, on any disk


def made_by(path: Path, fingerprint: str) -> bool:
    """Whether this file is whole, and comes from a training with this fingerprint."""
    if not path.exists():
        return False
    try:
        return read_about(path).get("fingerprint") == fingerprint
    except UserError as error:
        log.warning(f"Ignoring the damaged file {path}: {error.__cause__}")
        return False


class Pace:
    """Says when the next checkpoint is due. Write it inside `with`, which times the writing."""

    def __init__(self) -> None:
        self.next = time.monotonic() + LEAST_SECONDS

    def due(self) -> bool:
        return time.monotonic() >= self.next

    def __enter__(self) -> None:
        self.started = time.monotonic()

    def __exit__(self, *_: object) -> None:
        now = time.monotonic()
        self.next = now + max(LEAST_SECONDS, WORK_PER_WRITING * (now - self.started))
