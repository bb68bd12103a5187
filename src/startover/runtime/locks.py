"""Locks that end with their process, however it ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


def try_lock(path: Path, timeout: float = 0) -> BaseFileLock | None:
    """The lock, now held, or None if another process has it for longer than `timeout` seconds."""
    # A lock by a file's existence would outlast a job that is killed on another node.
    lock = FileLock(path, timeout, thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        return None
    except OSError:  # a file system without locks, as Lustre can be, stops nobody
        pass
    return lock


@contextmanager
def waiting_for(path: Path) -> Iterator[None]:
    """The block starts once no other process has the lock."""
    lock = try_lock(path, timeout=-1)
    assert lock
    try:
        yield
    finally:
        lock.release()
