"""Say of each selected image, round by round, whether it is of its cluster's commonest class."""

from pathlib import Path

from startover.datasets.manifest import training_rows
from startover.io.tables import read_table, write_table

CLUSTER = ["seed", "round", "cluster"]


def run(*, out: Path, manifest: Path, truth: Path, selections: Path, rounds: Path) -> None:
    table = read_table(selections).merge(read_table(rounds)[["seed", "round", "chosen"]])
    table = table.merge(read_table(truth), how="left")
    sizes = table.groupby([*CLUSTER, "truth"]).size().sort_values(ascending=False, kind="stable")
    commonest = sizes.reset_index()[[*CLUSTER, "truth"]].drop_duplicates(CLUSTER)
    table = table.merge(commonest.rename(columns={"truth": "commonest"}), how="left")
    old = training_rows(manifest)["label"].dropna()
    flags = {"old": table["truth"].isin(old), "right": table["truth"] == table["commonest"]}
    known = {
        name: flag.astype("boolean").where(table["truth"].notna()) for name, flag in flags.items()
    }
    columns = ["seed", "round", "chosen", "id", "path", "cluster", "score", "truth", "commonest"]
    write_table(out / "selection_truth.parquet", table[columns].assign(**known))
