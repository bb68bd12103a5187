"""Content hashes of image files, read again only when a file may have changed."""

import os
import stat
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from startover.errors import UserError, listed
from startover.io.files import file_hash, read_json, write_json

MAX_FILE_BYTES = 2**31
# A file this young could change again without its times moving, on a coarse file system.
SETTLED_NS = 2 * 10**9


def hash_files(
    paths: Sequence[str], cache: Path, source: str, limit: int | None = MAX_FILE_BYTES
) -> list[str]:
    """The hash of each file that `source` lists. The cache also notices a preserved mtime."""
    try:
        known = read_json(cache)["hashes"]
    except UserError:
        known = {}
    settled = time.time_ns() - SETTLED_NS
    stamps, young, problems = [], set(), []
    for path in paths:
        try:
            status = check_file(path, limit)
        except OSError as error:
            problems.append(f"{path}: {error.strerror}")
            continue
        stamps.append(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {path}")
        if status.st_ctime_ns > settled:
            young.add(stamps[-1])
    if problems:
        raise UserError(
            f"{source} lists files that cannot be read. Mend or remove them:{listed(problems)}"
        )
    unknown = {stamp: path for stamp, path in zip(stamps, paths, strict=True) if stamp not in known}
    with ThreadPoolExecutor(4) as pool:
        known.update(zip(unknown, pool.map(_hash, unknown.values()), strict=True))
    if unknown:
        write_json(cache, {"hashes": {key: known[key] for key in stamps if key not in young}})
    return [known[stamp] for stamp in stamps]


def check_file(path: str, limit: int | None = MAX_FILE_BYTES) -> os.stat_result:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "not a file")
    if limit and status.st_size > limit:
        raise OSError(0, "larger than 2 GiB, the limit for an image")
    return status


def _hash(path: str) -> str:
    try:
        return file_hash(path)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
