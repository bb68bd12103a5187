"""Take a dataset's own features for the pretrained ones."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from startover.clustering.arrays import directions
from startover.datasets.embeddings import read_vectors
from startover.errors import UserError
from startover.io.files import content_hash
from startover.io.tables import read_table, write_features


def run(*, out: Path, labels: Path, location: dict[str, Any]) -> None:
    rows = read_table(labels)
    write_features(out / "features.parquet", rows["id"].tolist(), own_features(rows, location))


def own_features(rows: pd.DataFrame, location: dict[str, Any]) -> np.ndarray:
    cells, features = read_vectors(Path(location["path"]))
    features = features[pd.Index(cells["id"]).get_indexer(rows["id"])]
    if [content_hash(row.tobytes()) for row in features] != rows["hash"].tolist():
        raise UserError(f"{location['path']} changed while the workflow was running. Run it again.")
    return directions(features)
