"""List the images with their splits and visible labels."""

from pathlib import Path

from startover.datasets.manifest import build_manifest
from startover.datasets.survey import load
from startover.progress import log
from startover.tables import write_table


def run(*, out: Path, layout: str, path: str, cache: Path, expected: dict[str, str]) -> None:
    manifest = build_manifest(load(layout, path, cache, expected))
    log.info(", ".join(f"{n} {split}" for split, n in manifest["split"].value_counts().items()))
    write_table(out / "manifest.parquet", manifest)
