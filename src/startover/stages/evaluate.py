"""Compare the predictions with the hidden labels. No other stage reads these."""

import statistics
from pathlib import Path
from typing import Any

import pandas as pd

from startover.datasets.manifest import training_rows
from startover.evaluation.accuracy import accuracy, purity
from startover.files import read_json, write_json
from startover.progress import log
from startover.tables import read_table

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
    count: Path | None = None,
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
    if count:
        estimated = {name: read_json(count)[name] for name in ("classes", "neighbours")}
        used = about["settings"]
        used |= {name: value for name, value in estimated.items() if used.get(name) == "auto"}
        used["classes_estimated"] = True
    if selections and rounds:
        report["rounds"] = _purities(read_table(rounds), read_table(selections).merge(hidden))
    log.info(", ".join(f"{name.title()} {report[name]:.1f}" for name in GROUPS if figures[name]))
    write_json(out / "acc.json", report | {"metric": METRIC} | about)


def _purities(rounds: pd.DataFrame, selections: pd.DataFrame) -> list[dict[Any, Any]]:
    shown = rounds[["seed", "round", "gamma", "omega", "selected", "validation", "chosen"]]
    records = shown.astype(object).where(shown.notna(), None).to_dict("records")
    for record in records:
        part = selections[
            (selections["seed"] == record["seed"]) & (selections["round"] == record["round"])
        ]
        record["purity"] = purity(part["cluster"].to_numpy(), part["truth"].to_numpy())
    return records
