"""Gather the seeds' selections and rounds."""

from pathlib import Path

from startover.tables import stack_tables, write_table


def run(
    *, out: Path, selected: list[Path], selections: list[Path], rounds: list[Path], seeds: list[int]
) -> None:
    for name, paths in {"selected": selected, "selections": selections, "rounds": rounds}.items():
        write_table(out / f"{name}.parquet", stack_tables(paths, "seed", seeds))
