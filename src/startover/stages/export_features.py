"""Write the first seed's features with their labels and paths, as a dataset of embeddings."""

from pathlib import Path

from startover.datasets.manifest import training_rows
from startover.io.tables import read_features, write_embeddings


def run(*, out: Path, manifest: Path, features: Path) -> None:
    rows = training_rows(manifest)
    write_embeddings(out / "embeddings.parquet", rows, read_features(features, rows["id"].tolist()))
