"""Write the hidden labels to a file of their own, which only the evaluation reads."""

from pathlib import Path
from typing import Any

import pandas as pd

from startover.datasets.survey import load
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
    entries = load(layout, path, cache, expected, **options).entries
    rows = [(entry.id, entry.truth) for entry in entries if entry.truth]
    write_table(out / "truth.parquet", pd.DataFrame(rows, columns=["id", "truth"], dtype="str"))
