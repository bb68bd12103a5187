"""Download a benchmark, verify it, and unpack it where the dataset's `path` says."""

from pathlib import Path
from typing import Any

from startover.datasets.benchmarks.download import download


def run(*, out: Path, location: dict[str, Any], url: str | None, md5: str | None) -> None:
    download(location["layout"], Path(location["path"]).resolve(), location["cache"], url, md5)
    (out / "downloaded").touch()
