"""Download a benchmark, verify it, and unpack it as `path`."""

from pathlib import Path

from startover.datasets.benchmarks.download import download


def run(
    *,
    out: Path,
    layout: str,
    path: str,
    cache: Path,
    url: str | None = None,
    md5: str | None = None,
) -> None:
    download(layout, Path(path).resolve(), cache, url, md5)
