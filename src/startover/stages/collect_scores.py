"""Gather every seed's and round's scores, with the images' paths."""

from itertools import product
from pathlib import Path

import pandas as pd

from startover.io.tables import read_table, write_table


def run(*, out: Path, manifest: Path, scores: list[Path], seeds: list[int], rounds: int) -> None:
    keys = list(product(seeds, range(1, rounds + 1)))
    table = pd.concat(map(read_table, scores), keys=keys, names=["seed", "round"])
    table = table.reset_index(["seed", "round"])
    table.insert(3, "path", table["id"].map(read_table(manifest).set_index("id")["path"]))
    write_table(out / "scores.parquet", table)
