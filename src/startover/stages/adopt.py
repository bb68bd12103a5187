"""Take another method's clusters from `file`, and number them as ours are."""

from pathlib import Path

import numpy as np

from startover.datasets import assignments
from startover.datasets.entries import Entry
from startover.datasets.manifest import predictions_table, training_rows
from startover.errors import UserError
from startover.files import digest
from startover.tables import read_table, write_table


def run(*, out: Path, manifest: Path, file: str, seed: int, expected: str) -> None:
    table = read_table(manifest)[["id", "path", "split", "label"]].astype(object)
    listed = table.where(table.notna(), None).itertuples(index=False)
    clusters = assignments.read(Path(file), [Entry._make((*row, None)) for row in listed], seed)
    if digest(clusters) != expected:
        raise UserError(f"{file} changed while the workflow was running. Run it again.")
    unknown = np.full(len(clusters), np.nan)
    predictions = predictions_table(training_rows(manifest), np.array(clusters), unknown)
    write_table(out / "predictions.parquet", predictions)
