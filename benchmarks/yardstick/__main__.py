"""python -m benchmarks.yardstick {development,kept,fit,questions,ablations} --work DIR

The first run fetches each set into DIR/data and embeds it. The features and the peers' results
stay in DIR. `fit` writes src/startover/discover/weights.json.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.yardstick import ablations, asking, fit, peers, scores
from benchmarks.yardstick.draws import KINDS, collections, draw, from_each
from benchmarks.yardstick.sets import DEVELOPMENT, FINE, KEPT, load


def questions(work: Path, seed: int) -> None:
    """On clean collections in which most classes are new."""
    kinds, rng = [kind for kind in KINDS if kind.new == "most"], np.random.default_rng(seed)
    drawn = [draw(name, load(name, work), kind, rng) for name in FINE for kind in kinds]
    table = pd.DataFrame(from_each(asking.curves, drawn))
    for way in "chosen", "random":
        table[f"{way} gain"] = table[f"{way} 3"] - table[f"{way} 0"]
    by_set = table.groupby(np.array([each.name for each in drawn])).mean().T
    print(by_set.assign(mean=table.mean(), error=table.sem()).round(1).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("task", choices=["development", "kept", "fit", "questions", "ablations"])
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.task == "fit":
        return fit.main(options.work)
    if options.task == "questions":
        return questions(options.work, options.seed)
    names = KEPT if options.task == "kept" else DEVELOPMENT
    drawn = list(collections(names, options.work, options.seed))
    if options.task == "ablations":
        table = pd.DataFrame(from_each(ablations.without_each, drawn))
        return print(table.sub(table["nothing"], axis=0).agg(["mean", "sem"]).T.round(1))
    saved = options.work / f"peers-{options.task}-{options.seed}.parquet"
    if not saved.exists():
        pd.DataFrame(from_each(peers.peers, drawn)).to_parquet(saved)
    kinds = pd.DataFrame([{"set": each.name} | each.kind._asdict() for each in drawn])
    table = kinds.join([pd.DataFrame(from_each(scores.ours, drawn)), pd.read_parquet(saved)])
    table.to_parquet(options.work / f"{options.task}-{options.seed}.parquet")
    sets = table["set"].str.removesuffix("/wide")
    parts = {"all": table} | dict(list(table.groupby(sets, sort=False)))
    print(pd.DataFrame({name: scores.summary(parts[name]) for name in parts}).round(1).to_string())


if __name__ == "__main__":
    main()
