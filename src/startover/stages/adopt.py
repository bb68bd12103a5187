"""Take another method's clusters from `file`, and number them as ours are."""

from pathlib import Path
from typing import Any

import numpy as np

from startover.datasets import assignments
from startover.datasets.entries import Entry
from startover.datasets.manifest import predictions_table, training_rows
from startover.errors import UserError
from startover.io.files import digest
from startover.io.images import files_of
from startover.io.tables import read_table, write_table


def run(
    *, out: Path, labels: Path, file: str, root: str, seed: int, clusters: dict[str, Any]
) -> None:
    table = read_table(labels)
    table["path"] = [image.path for image in files_of(table, root)]
    table = table[["id", "path", "split", "label"]].astype(object)
    listed = table.where(table.notna(), None).itertuples(index=False)
    found = assignments.read(Path(file), [Entry._make((*row, None)) for row in listed], seed)
    if digest(found) != clusters["fingerprint"]:
        raise UserError(f"{file} changed while the workflow was running. Run it again.")
    unknown = np.full(len(found), np.nan)
    predictions = predictions_table(training_rows(labels), np.array(found), unknown)
    write_table(out / "predictions.parquet", predictions)
