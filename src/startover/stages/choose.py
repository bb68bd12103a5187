"""Choose the selection of the best-validated round, the earliest on ties, or `from_round`."""

from pathlib import Path

import pandas as pd

from startover.io.files import FORMAT_KEY, read_json
from startover.io.tables import read_table, stack_tables, write_table
from startover.runtime.progress import log
from startover.selection.choice import random_like
from startover.stages.sample import write_without_rounds


def run(
    *,
    out: Path,
    predictions: Path,
    selections: list[Path],
    summaries: list[Path],
    validations: list[Path],
    strategy: str,
    seed: int,
    from_round: int | None = None,
) -> None:
    numbers = range(1, len(selections) + 1)
    rounds = pd.DataFrame([read_json(path) for path in summaries]).drop(columns=FORMAT_KEY)
    rounds.insert(0, "round", numbers)
    rounds["validation"] = pd.Series([read_json(p)["accuracy"] for p in validations], dtype=float)
    chosen = from_round or numbers[rounds["validation"].fillna(0).to_numpy().argmax()]
    log.info(f"round {chosen} of {len(rounds)}")
    selected = read_table(selections[chosen - 1])
    if strategy == "random":
        table = read_table(predictions)
        rows = random_like(table["cluster"].to_numpy(), selected["cluster"].to_numpy(), seed)
        return write_without_rounds(out, table.iloc[rows])
    write_table(out / "rounds.parquet", rounds.assign(chosen=rounds["round"] == chosen))
    write_table(out / "selections.parquet", stack_tables(selections, "round", numbers))
    write_table(out / "selected.parquet", selected.assign(round=chosen))
