"""Score how well each image's cluster agrees with its neighbours."""

from pathlib import Path

from startover.io.tables import read_features, read_table, write_table
from startover.selection.neighbours import gpu_allowed, nearest_neighbours
from startover.selection.scores import consistency_scores


def run(
    *, out: Path, features: Path, predictions: Path, neighbours: int, device: str = "cpu"
) -> None:
    table = read_table(predictions)[["id", "cluster"]]
    vectors = read_features(features, table["id"].tolist())
    found = nearest_neighbours(vectors, neighbours, gpu=gpu_allowed(device, len(vectors)))
    scores = consistency_scores(table["cluster"].to_numpy(), *found)
    write_table(out / "scores.parquet", table.assign(**scores._asdict()))
