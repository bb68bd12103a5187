"""Accuracy, confidence and time of methods.

python -m benchmarks.accuracy METHOD [METHOD ...] --configfile FILE --work DIR

Every dataset that FILE names is used. Finished steps and banks are kept in DIR.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from startover.cli.driver import available_cores
from startover.clustering.matching import matched
from startover.io.files import read_json
from startover.io.tables import read_table
from startover.runs.installation import WORKFLOW_ROOT

SHARED_STAGES = ("backbone", "images", "labels", "manifest", "bank")


def figures(result: Path) -> dict[str, Any]:
    report, errors = read_json(result / "acc.json"), []
    judged = read_table(result / "predictions.parquet").merge(
        read_table(result.parent / "truth.parquet")
    )
    for _, rows in judged.groupby("seed"):
        wrong = ~matched(rows["cluster"].to_numpy(), rows["truth"].to_numpy())
        surer = np.argsort(-rows["confidence"].to_numpy(), kind="stable")[: len(rows) // 2]
        errors.append((100 * wrong.mean(), 100 * wrong[surer].mean()))
    found = {group: report[group] for group in ("all", "old", "new")}
    found |= dict(zip(("error", "surer_half"), np.mean(errors, axis=0).tolist(), strict=True))
    steps = read_table(result / "steps.parquet")
    found["seconds_a_seed"] = steps["seconds"][~steps["stage"].isin(SHARED_STAGES)].sum() / len(
        errors
    )
    return {key: round(value, 1) for key, value in found.items()} | {
        "seeds": [[round(seed[g], 2) for g in ("all", "old", "new")] for seed in report["seeds"]],
        "classes": report["settings"]["classes"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--configfile", type=Path, required=True, help="with absolute paths")
    parser.add_argument("--config", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--entropy-weight", type=float, help="for every dataset")
    parser.add_argument("--auto", action="store_true", help="estimate the number of classes")
    options = parser.parse_args()
    config = {"bank_dir": str(options.work.absolute() / "banks")}
    config |= yaml.safe_load(options.configfile.read_bytes())
    config |= yaml.safe_load("\n".join(each.replace("=", ": ") for each in options.config)) or {}
    for dataset in config["datasets"].values():
        if options.auto:
            dataset["classes"] = "auto"
        if options.entropy_weight is not None:
            dataset["entropy_weight"] = options.entropy_weight
    folder = options.work / "whole"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings.json").write_text(json.dumps(config))
    results = [Path("results", name, m) for name in config["datasets"] for m in options.methods]
    command = [sys.executable, "-m", "snakemake", *(result / "acc.json" for result in results)]
    command += ["-s", WORKFLOW_ROOT / "Snakefile", f"-c{available_cores()}", "--quiet", "all"]
    subprocess.run([*command, "--configfile", "settings.json"], cwd=folder, check=True)
    for result in results:
        print(*result.parts[1:], json.dumps(figures(folder / result)))


if __name__ == "__main__":
    main()
