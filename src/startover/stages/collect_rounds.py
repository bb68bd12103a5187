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
    write_table(out / "rounds.parquet", stack_tables(rounds, "seed", seeds))
    chosen, rows = stack_tables(selected, "seed", seeds), training_rows(manifest)
    tables = {"selected": chosen, "selections": stack_tables(selections, "seed", seeds)}
    for name, table in tables.items():
        paths = table["id"].map(rows.set_index("id")["path"]).astype("str")
        write_table(out / f"{name}.parquet", table.assign(path=paths))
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
