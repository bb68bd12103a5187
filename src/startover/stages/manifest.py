"""List the images with their splits and visible labels, and the files left out."""

from pathlib import Path
from typing import Any

import pandas as pd

from startover.datasets.manifest import build_manifest
from startover.datasets.survey import load
from startover.progress import log
from startover.tables import write_table


def run(
    *,
    out: Path,
    layout: str,
    path: str,
    options: dict[str, Any],
    cache: Path,
    expected: dict[str, str],
) -> None:
    dataset = load(layout, path, cache, expected, **options)
    manifest = build_manifest(dataset)
    write_table(
        out / "unreadable.parquet",
        pd.DataFrame(dataset.skipped, columns=["path", "cause"], dtype="str"),
    )
    log.info(", ".join(f"{n} {split}" for split, n in manifest["split"].value_counts().items()))
    write_table(out / "manifest.parquet", manifest)
