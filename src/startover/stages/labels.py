"""Write all that training may know: each image's id, hash, split and visible label."""

from pathlib import Path
from typing import Any

from startover.datasets.manifest import build_manifest
from startover.datasets.survey import load
from startover.io.tables import write_table
from startover.runtime.progress import log


def run(*, out: Path, location: dict[str, Any], data: dict[str, str]) -> None:
    rows = build_manifest(load(**location, expected=data)).drop(columns="path")
    log.info(", ".join(f"{n} {split}" for split, n in rows["split"].value_counts().items()))
    write_table(out / "labels.parquet", rows)
