"""Atomic writing, content hashes, and the version of the stored formats."""

import filecmp
import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from startover.errors import UserError

FORMAT_VERSION = 1
PORTABLE_VERSION = 6  # of the file that `pack` writes
FORMAT_KEY = "startover_format"
CHECKPOINT = "checkpoint.safetensors"  # in the folder of a training that has not ended
WEIGHTS = ".safetensors"
ABANDONED_SECONDS = 3600


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name, which becomes `path` only if the block finishes."""
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def sweep(folder: Path) -> None:
    """Remove the temporary files that killed jobs left. A young one may be a running job's."""
    for path in folder.glob(".*.tmp"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                path.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a missing permission into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def reading(path: Path, *damage: type[Exception]) -> Iterator[None]:
    """Turn a failure to read one of our own files into a message that names it."""
    failures: tuple[type[Exception], ...] = (OSError, ValueError, *damage)
    try:
        yield
    except failures as error:
        raise UserError(f"Cannot read {path} ({error}). Delete it and run again.") from error


def duplicate(original: Path, path: Path, *, link: bool = True) -> None:
    """Copy a file. Weights are linked if the disk allows it, so that they are stored once.

    Links share their time, and Snakemake touches every output. So a file that other files are made
    from needs `link=False`, or they would all look outdated.
    """
    if not same_content(original, path) or path.suffix != WEIGHTS:
        with atomic(path) as temporary:
            with suppress(OSError):
                if link and path.suffix == WEIGHTS:
                    temporary.hardlink_to(original.resolve())
            if not temporary.exists():
                shutil.copyfile(original, temporary)


def same_content(first: Path, second: Path) -> bool:
    if not first.exists() or not second.exists():
        return False
    filecmp.clear_cache()
    return first.samefile(second) or filecmp.cmp(first, second, shallow=False)


def write_json(path: Path, content: dict[str, Any]) -> None:
    text = json.dumps({**content, FORMAT_KEY: FORMAT_VERSION}, indent=2, allow_nan=False)
    with atomic(path) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        return json.loads(path.read_text(encoding="utf-8"))


def content_hash(content: bytes) -> str:
    """The name of an image in banks and tables: 128 bits of its SHA-256."""
    return hashlib.sha256(content).hexdigest()[:32]


def file_hash(path: str) -> str:
    """The `content_hash` of a file, which is never held whole."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def digest(value: object) -> str:
    """A short fingerprint of anything that JSON can hold."""
    return content_hash(json.dumps(value, sort_keys=True).encode())[:12]
