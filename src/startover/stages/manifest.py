"""Write what only results and evaluation need: paths, the files left out, and the hidden labels."""

from pathlib import Path
from typing import Any

import pandas as pd

from startover.datasets.manifest import build_manifest
from startover.datasets.survey import load
from startover.io.tables import write_table


def run(*, out: Path, location: dict[str, Any], data: dict[str, str]) -> None:
    dataset = load(**location, expected=data)
    hidden = dataset.truths()
    skipped = pd.DataFrame(dataset.skipped, columns=["path", "cause"], dtype="str")
    write_table(out / "truth.parquet", pd.DataFrame(hidden, columns=["id", "truth"], dtype="str"))
    write_table(out / "unreadable.parquet", skipped)
    write_table(out / "manifest.parquet", build_manifest(dataset))
