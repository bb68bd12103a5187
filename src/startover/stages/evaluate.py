"""Compare the predictions with the hidden labels."""

import statistics
from pathlib import Path
from typing import Any

import pandas as pd

from startover.datasets.manifest import training_rows
from startover.evaluation.accuracy import accuracy, agreement, purity
from startover.io.files import write_json
from startover.io.tables import read_table, stack_tables
from startover.runs.provenance import accepted_behind, settings_behind
from startover.runtime.progress import log

GROUPS = ("all", "old", "new")
MEASURES = (*GROUPS, "nmi", "ari")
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
    tested: list[Path] | None = None,
    selections: Path | None = None,
    rounds: Path | None = None,
    seeds: list[int],
    about: dict[str, Any],
) -> None:
    """`tested` holds each seed's predictions for the test split."""
    rows, hidden = training_rows(manifest), read_table(truth)
    hidden["old"] = hidden["truth"].isin(rows["label"].dropna())
    report = _figures(read_table(predictions).merge(hidden))
    sizes = {split: int((rows["split"] == split).sum()) for split in ("labelled", "unlabelled")}
    report["counts"] = sizes | report["counts"]
    test = stack_tables(tested, "seed", seeds).merge(hidden) if tested else hidden[:0]
    report["test"] = _figures(test) if len(test) else None
    if selections and rounds:
        report["rounds"] = _purities(read_table(rounds), read_table(selections).merge(hidden))
    shown = (f"{name.title()} {report[name]:.1f}" for name in GROUPS if report[name] is not None)
    log.info(", ".join(shown))
    behind = [predictions, *(tested or ())]
    made = {"settings": settings_behind([predictions]), "accepted": accepted_behind(behind)}
    write_json(out / "acc.json", report | {"metric": METRIC} | about | made)


def _figures(judged: pd.DataFrame) -> dict[str, Any]:
    seeds: list[dict[str, Any]] = []
    for seed, part in judged.groupby("seed"):
        clusters, truth, old = (part[name].to_numpy() for name in ("cluster", "truth", "old"))
        seeds.append({"seed": seed, **accuracy(clusters, truth, old), **agreement(clusters, truth)})
    found = {name: [seed[name] for seed in seeds if seed[name] is not None] for name in MEASURES}
    return {
        **{name: statistics.fmean(each) if each else None for name, each in found.items()},
        "std": {name: statistics.stdev(each) if each[1:] else None for name, each in found.items()},
        "seeds": seeds,
        "counts": {"all": len(old), "old": int(old.sum()), "new": int((~old).sum())},
    }


def _purities(rounds: pd.DataFrame, selections: pd.DataFrame) -> list[dict[Any, Any]]:
    shown = rounds[["seed", "round", "gamma", "omega", "selected", "validation", "chosen"]]
    records = shown.astype(object).where(shown.notna(), None).to_dict("records")
    for record in records:
        part = selections[
            (selections["seed"] == record["seed"]) & (selections["round"] == record["round"])
        ]
        record["purity"] = purity(part["cluster"].to_numpy(), part["truth"].to_numpy())
    return records
