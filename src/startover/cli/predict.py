"""`startover predict`."""

import sys
from pathlib import Path

from startover.datasets.entries import EMPTY
from startover.errors import UserError, listed
from startover.io.tables import guarded, write_csv
from startover.library.model import load
from startover.library.sources import as_names


def predict(model: Path, paths: list[Path], out: Path | None) -> None:
    """A file that cannot be read gets a row too, with the cause under `problem`."""
    names = as_names(paths)
    if out and out.exists():
        raise UserError(f"{out} exists already. Name a new file.")
    table = load(model).predict(names).round(4)
    if "problem" in table:
        unread = table[table["problem"].notna() & (table["problem"] != EMPTY)]
        if problems := list(unread["path"] + ": " + unread["problem"]):
            print(f"Files that cannot be read:{listed(problems)}", file=sys.stderr)
    if out:
        write_csv(out, table)
    else:
        guarded(table).to_csv(sys.stdout, index=False)
