"""Choose the selection of the best-validated round, the earliest on ties, or `number`."""

from pathlib import Path

import pandas as pd

from startover.files import FORMAT_KEY, read_json
from startover.progress import log
from startover.tables import read_table, stack_tables, write_table


def run(
    *,
    out: Path,
    selections: list[Path],
    summaries: list[Path],
    validations: list[Path],
    number: int | None = None,
) -> None:
    numbers = range(1, len(selections) + 1)
    rounds = pd.DataFrame([read_json(path) for path in summaries]).drop(columns=FORMAT_KEY)
    rounds.insert(0, "round", numbers)
    rounds["validation"] = pd.Series([read_json(p)["accuracy"] for p in validations], dtype=float)
    chosen = number or numbers[rounds["validation"].fillna(0).to_numpy().argmax()]
    log.info(f"round {chosen} of {len(rounds)}")
    write_table(out / "rounds.parquet", rounds.assign(chosen=rounds["round"] == chosen))
    write_table(out / "selections.parquet", stack_tables(selections, "round", numbers))
    write_table(out / "selected.parquet", read_table(selections[chosen - 1]).assign(round=chosen))
