"""Another method's clusters, from a CSV or parquet file with the columns cluster and id or path."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from startover.clustering.naming import old_first
from startover.datasets import sheet
from startover.datasets.entries import Entry
from startover.datasets.names import Finder, composed, without_fraction
from startover.errors import UserError, listed

COLUMNS = sheet.Columns((("id", "path"), ("cluster",)), ("seed",))
PARQUET = (".parquet", ".pq")


def read(file: Path, entries: list[Entry], seed: int) -> list[int]:
    """The cluster of each training image: old classes by their sorted names, then new clusters."""
    training = [entry for entry in entries if entry.split != "validation"]
    given = _given(file, entries, seed)
    if absent := [e.id for e in training if e.split == "unlabelled" and e.id not in given]:
        raise UserError(f"{file} gives no cluster to these unlabelled images:{listed(absent)}")
    old = {name: n for n, name in enumerate(sorted({e.label for e in training if e.label}))}
    covered = [entry for entry in training if entry.id in given]
    # By first appearance, so that the clusters' names decide nothing.
    names = {name: n for n, name in enumerate(dict.fromkeys(given[e.id] for e in covered))}
    # Each class must be recognisable: by its labelled images, or as a cluster's name.
    votes = [(names[given[e.id]], old[e.label]) for e in covered if e.label]
    shown = {number for _, number in votes}
    votes += [(names[name], n) for name, n in old.items() if name in names and n not in shown]
    if not votes:
        raise UserError(
            f"{file} does not tell which clusters are the old classes. Add the labelled images' "
            "rows, or name those clusters after their classes."
        )
    clusters, labels = np.array(votes).T
    numbers = old_first(clusters, labels, len(names), len(old))
    return [old[e.label] if e.label else int(numbers[names[given[e.id]]]) for e in training]


def _given(file: Path, entries: list[Entry], seed: int) -> dict[str, str]:
    find = Finder(entries, file.parent)
    given: dict[str, str] = {}
    for place, row in _rows(file):
        if row.get("seed") and without_fraction(row["seed"]) != str(seed):
            continue
        names = [sheet.unguarded(row[key]) for key in ("id", "path") if row.get(key)] or [""]
        typed, cluster = names[0], without_fraction(composed(row["cluster"]))
        if not (found := [number for number in map(find, names) if number is not None]):
            raise UserError(f"{file}, {place}: '{typed}' is no id or path of the dataset's images.")
        image = entries[found[0]].id
        if cluster in ("", "-1"):
            raise UserError(f"{file}, {place}: {typed} needs a cluster; empty and -1 mean none.")
        if given.setdefault(image, cluster) != cluster:
            raise UserError(f"{file}, {place}: {typed} is listed before, with another cluster.")
    if not given:
        raise UserError(f"{file} has no row for seed {seed}. Add some, or change `seeds`.")
    return given


def _rows(file: Path) -> Iterator[tuple[str, dict[str, str]]]:
    if file.suffix.lower() not in PARQUET:
        yield from ((f"line {line}", row) for line, row in sheet.rows(file, COLUMNS))
        return
    import pandas as pd  # here, because the workflow imports this module at every start

    try:
        table = pd.read_parquet(file).reset_index().rename(columns=lambda name: str(name).lower())
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read {file}: {error}") from error
    if not COLUMNS.found_in(list(table)):
        raise UserError(f"{file} must have the columns {COLUMNS}.")
    cells = table.filter(COLUMNS.names).astype("str").fillna("")
    for number, row in enumerate(cells.itertuples(index=False), 1):
        yield f"row {number}", dict(zip(cells, row, strict=True))
