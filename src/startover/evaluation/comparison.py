"""An experiment's results as one table, with the published figures where they belong."""

import statistics
from collections.abc import Sequence
from typing import Any

import pandas as pd

from startover.evaluation import published

GROUPS = ("all", "old", "new")


def compare(
    name: str, rows: Sequence[dict[str, Any]], results: Sequence[dict[str, Any]], layouts: list[str]
) -> pd.DataFrame:
    """Our rows, then the published ones of these layouts that stand beside none of ours.

    A row names the `benchmark` that its data is a whole copy of, and settings that it `varies`.
    """
    comparable = [
        row["benchmark"]
        if published.same_settings(row["benchmark"], result["settings"], row["varies"])
        else None
        for row, result in zip(rows, results, strict=True)
    ]
    figures = published.FIGURES.get(name, {})
    columns = [f"published_{c}" for c in (("seconds",) if name == "table7" else published.COLUMNS)]

    def theirs(row: str, benchmark: str | None) -> dict[str, float]:
        return dict(zip(columns, figures.get(row, {}).get(benchmark or "", ()), strict=False))

    table = [
        {"dataset": row["dataset"], "row": row["row"], "source": "ours"}
        | (_timing(result) if name == "table7" else _accuracy(result))
        | theirs(row["row"], benchmark)
        for row, result, benchmark in zip(rows, results, comparable, strict=True)
    ]
    placed = set(zip((row["row"] for row in rows), comparable, strict=True))
    table += [
        {"dataset": layout, "row": row, "source": "quoted" if row in published.QUOTED else "paper"}
        | theirs(row, layout)
        for layout in layouts
        for row in figures
        if layout in figures[row] and (row, layout) not in placed
    ]
    return pd.DataFrame(table)


def _timing(result: dict[str, Any]) -> dict[str, Any]:
    return {key: result[key] for key in ("seconds", "images", "neighbours", "device")}


def _accuracy(result: dict[str, Any]) -> dict[str, Any]:
    row = {group: result[group] for group in GROUPS}
    row |= {f"{group}_std": result["std"][group] for group in GROUPS}
    row |= {"seeds": len(result["seeds"]), "classes": result["settings"]["classes"]}
    if chosen := [each for each in result.get("rounds", []) if each["chosen"]]:
        clean = [each["selected"] * (each["purity"] or 0) / 100 for each in chosen]
        row["clean"] = statistics.fmean(clean)
        row["selected"] = statistics.fmean(each["selected"] for each in chosen)
        if chosen[0]["omega"] is not None:
            row["rounds"] = " ".join(str(each["round"]) for each in chosen)
    return row
