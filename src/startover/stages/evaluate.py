"""Compare the predictions with the hidden labels."""

import statistics
from pathlib import Path
from typing import Any

import pandas as pd

from startover.datasets.manifest import training_rows
from startover.evaluation.accuracy import accuracy, purity
from startover.io.files import write_json
from startover.io.tables import read_table
from startover.runs.provenance import settings_behind
from startover.runtime.progress import log

GROUPS = ("all", "old", "new")
METRIC = (
    "percent of the unlabelled training images, selected ones included, that are right under "
    "one Hungarian matching of clusters to classes; the last epoch, or GCD's best-validated one"
)


def run(
    *,
    out: Path,
    manifest: Path,
    truth: Path,
    predictions: Path,
    selections: Path | None = None,
    rounds: Path | None = None,
    about: dict[str, Any],
) -> None:
    rows, hidden = training_rows(manifest), read_table(truth)
    hidden["old"] = hidden["truth"].isin(rows["label"].dropna())
    seeds = [
        {"seed": seed, **accuracy(*(part[name].to_numpy() for name in ("cluster", "truth", "old")))}
        for seed, part in read_table(predictions).merge(hidden).groupby("seed")
    ]
    figures = {name: [seed[name] for seed in seeds if seed[name] is not None] for name in GROUPS}
    report: dict[str, Any] = {
        **{name: statistics.fmean(found) if found else None for name, found in figures.items()},
        "std": {
            name: statistics.stdev(found) if len(found) > 1 else None
            for name, found in figures.items()
        },
        "seeds": seeds,
        "counts": {
            "labelled": int((rows["split"] == "labelled").sum()),
            "unlabelled": int((rows["split"] == "unlabelled").sum()),
            "all": len(hidden),
            "old": int(hidden["old"].sum()),
            "new": int((~hidden["old"]).sum()),
        },
    }
    if selections and rounds:
        report["rounds"] = _purities(read_table(rounds), read_table(selections).merge(hidden))
    log.info(", ".join(f"{name.title()} {report[name]:.1f}" for name in GROUPS if figures[name]))
    settings = {"settings": settings_behind([predictions])}
    write_json(out / "acc.json", report | {"metric": METRIC} | about | settings)


def _purities(rounds: pd.DataFrame, selections: pd.DataFrame) -> list[dict[Any, Any]]:
    shown = rounds[["seed", "round", "gamma", "omega", "selected", "validation", "chosen"]]
    records = shown.astype(object).where(shown.notna(), None).to_dict("records")
    for record in records:
        part = selections[
            (selections["seed"] == record["seed"]) & (selections["round"] == record["round"])
        ]
        record["purity"] = purity(part["cluster"].to_numpy(), part["truth"].to_numpy())
    return records
