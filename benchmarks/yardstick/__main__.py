"""python -m benchmarks.yardstick {development,kept,fit,questions,ablations} --work DIR

DIR/data holds the sets: cub50, cars40, grocery, clothing, plankton and cifar with a folder for
each class, and pets and cars in their official layouts. Features and the peers' results are kept
in DIR. Set OMP_NUM_THREADS=1, because each core gets a process.
"""

import argparse
from collections.abc import Iterator
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.yardstick import ablations, asking, fit, scores
from benchmarks.yardstick.draws import KINDS, Draw, draw, soiled
from benchmarks.yardstick.sets import DEVELOPMENT, KEPT, load


def collections(names: tuple[str, ...], work: Path, seed: int) -> Iterator[Draw]:
    """Every kind from every set. Every other one is soiled, with junk from other subjects."""
    for place, name in enumerate(names):
        source = load(name, work)
        others = [load(other, work) for other in DEVELOPMENT if not other.startswith(name)]
        for number, kind in enumerate(KINDS):
            rng = np.random.default_rng([seed, number, *name.encode()])
            clean = draw(name, source, kind, rng)
            yield soiled(clean, source, others, rng) if (number + place) % 2 else clean


def summary(table: pd.DataFrame) -> pd.Series:
    sums = table.sum(numeric_only=True)
    accuracies = ["discover", "pinned", "given_count", "ward", "kmeans", "hdbscan"]
    lead = table["discover"] - table["ward"]
    figures = table[[*accuracies, "error", "surer_error"]].mean().to_dict() | {
        "lead over ward": lead.mean(),
        "its standard error": lead.sem(),
        "count: median error %": 100 * (table["ratio"] - 1).abs().median(),
        "count: off by 2, % of draws": 100 * (np.log2(table["ratio"]).abs() >= 1).mean(),
        "naming worsens it, % of draws": 100 * table["naming_worsens"].astype(float).mean(),
        "the same as plain labels": 100 * table["labelling_worsens"].astype(float).mean(),
        "junk caught %": 100 * sums["junk_caught"] / sums["junk"],
        "good images caught %": 100 * sums["good_caught"] / sums["good"],
        "wrong labels caught %": 100 * sums["wrong_caught"] / max(1, sums["wrong"]),
        "flagged for each wrong one": sums["flagged"] / max(1, sums["wrong"]),
        "a burst counts as": sums["burst_counted"] / sums["bursts"],
        "bursts that are a class %": 100 * sums["burst_classes"] / sums["bursts"],
        "calibration error": 100 * sums.filter(like="excess").abs().sum() / sums["good"],
    }
    return pd.Series(figures)


def questions(work: Path, seed: int) -> None:
    """On clean collections in which most classes are new."""
    kinds, rng = [kind for kind in KINDS if kind.new == "most"], np.random.default_rng(seed)
    drawn = [draw(name, load(name, work), kind, rng) for name in DEVELOPMENT for kind in kinds]
    with Pool() as pool:
        table = pd.DataFrame(pool.map(asking.curves, drawn, chunksize=2))
    for way in "chosen", "random":
        table[f"{way} gain"] = table[f"{way} 3"] - table[f"{way} 0"]
    by_set = table.groupby(np.array([each.name for each in drawn])).mean().T
    print(by_set.assign(mean=table.mean(), error=table.sem()).round(1).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("task", choices=["development", "kept", "fit", "questions", "ablations"])
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", default="", help="a set that `fit` leaves out")
    options = parser.parse_args()
    if options.task == "fit":
        return fit.main(options.work, options.without)
    if options.task == "questions":
        return questions(options.work, options.seed)
    names = KEPT if options.task == "kept" else DEVELOPMENT
    drawn = list(collections(names, options.work, options.seed))
    if options.task == "ablations":
        with Pool() as pool:
            table = pd.DataFrame(pool.map(ablations.without_each, drawn, chunksize=2))
        return print(table.sub(table["nothing"], axis=0).agg(["mean", "sem"]).T.round(1))
    saved = options.work / f"peers-{options.task}-{options.seed}.parquet"
    with Pool() as pool:
        if not saved.exists():
            pd.DataFrame(pool.map(scores.peers, drawn, chunksize=2)).to_parquet(saved)
        table = pd.DataFrame(pool.map(scores.ours, drawn, chunksize=2)).join(pd.read_parquet(saved))
    kinds = pd.DataFrame([{"set": each.name} | each.kind._asdict() for each in drawn])
    parts = {f"{key} {value}": rows for key in kinds for value, rows in table.groupby(kinds[key])}
    figures = pd.DataFrame({name: summary(rows) for name, rows in ({"all": table} | parts).items()})
    print(figures.round(1).to_string())


if __name__ == "__main__":
    main()
