"""Gather the seeds' selections and rounds, and export each seed's pseudo-labelled set."""

from pathlib import Path

import pandas as pd

from startover.datasets.manifest import training_rows, with_selection
from startover.io.tables import stack_tables, write_csv, write_table


def run(
    *,
    out: Path,
    manifest: Path,
    selected: list[Path],
    selections: list[Path],
    rounds: list[Path],
    seeds: list[int],
) -> None:
    for name, paths in {"selections": selections, "rounds": rounds}.items():
        write_table(out / f"{name}.parquet", stack_tables(paths, "seed", seeds))
    chosen, rows = stack_tables(selected, "seed", seeds), training_rows(manifest)
    write_table(out / "selected.parquet", chosen)
    taught = pd.concat(
        with_selection(rows, chosen[chosen["seed"] == seed])
        .query("class_index >= 0")
        .assign(seed=seed)
        for seed in seeds
    )
    taught = taught.assign(cluster=taught["class_index"], pseudo=taught["split"] == "unlabelled")
    export = taught[["seed", "id", "path", "cluster", "label", "pseudo"]]
    write_table(out / "pseudo_labelled.parquet", export)
    write_csv(out / "pseudo_labelled.csv", export)
