"""Accuracy, confidence and time of methods, and of `discover` with one part changed.

python -m benchmarks.accuracy METHOD [METHOD ...] --configfile FILE --work DIR [--ablation NAME]

Every dataset that FILE names is used. The workflow's own steps run in this one process, so the
times leave out the start of a process for each. Finished steps and banks are kept in DIR.
"""

import argparse
import importlib
import json
import os
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import yaml

from startover.clustering.spectral import neighbour_graph
from startover.clustering.whitening import Whitening
from startover.evaluation.accuracy import matched
from startover.files import read_json, write_json
from startover.plan.project import Project
from startover.plan.step import SUPPLIES, Step, lineage
from startover.stages.__main__ import parse, perform
from startover.stages.adapt import schedule
from startover.tables import read_table
from startover.training.job import Training

GROUPING, ADAPT = "startover.clustering.grouping", "startover.stages.adapt"
RELATIVE = "startover.training.network.Adapter.steps_relatively"
ABLATIONS: dict[str, dict[str, Any]] = {
    "no-whitening": {
        f"{GROUPING}.fit_whitening": lambda features, _: Whitening(
            features.mean(axis=0), np.eye(features.shape[1], dtype=np.float32)
        )
    },
    "no-graph": {
        f"{GROUPING}.embed": lambda graph, *_: graph.points,
        f"{GROUPING}.neighbour_graph": lambda points, k: _graph_with(points, k),
    },
    "no-averaging": {"startover.plan.methods.AVERAGED_VIEWS": 1},
    "no-selection": {f"{ADAPT}.surest": lambda predictions, _: predictions},
    "no-pseudo-labels": {f"{ADAPT}.surest": lambda predictions, _: predictions[:0]},
    "random-prototypes": {f"{ADAPT}.Training": lambda *given, prototypes: Training(*given)},
    "plain-sgd-0.01": {RELATIVE: False, f"{ADAPT}.RATE": 0.01},
    "plain-sgd-0.04": {RELATIVE: False, f"{ADAPT}.RATE": 0.04},
    "fourfold-rate": {f"{ADAPT}.RATE": 0.008},
    "fourfold-steps": {f"{ADAPT}.schedule": lambda images: _longer(*schedule(images))},
}


def _graph_with(points: np.ndarray, k: int) -> Any:
    graph = neighbour_graph(points, k)
    graph.points = points
    return graph


def _longer(epochs: int, rate: float) -> tuple[int, float]:
    """As a larger dataset would get."""
    return 4 * epochs, rate / 2


def cpu_seconds(step: Step) -> float:
    """Run the step, unless that has been done."""
    if not os.path.exists(step.record):
        run = importlib.import_module(f"startover.stages.{step.stage}").run
        arguments = parse(step.stage, run, step.arguments()[1:])
        os.makedirs(step.folder, exist_ok=True)
        started = time.process_time()
        proof = perform(step.stage, run, arguments)
        usage = {"seconds": time.process_time() - started, "peak_memory_mb": None}
        write_json(Path(step.record), usage | proof)
    return read_json(Path(step.record))["seconds"]


def measure(project: Project, name: str, method: str) -> dict[str, Any]:
    evaluate = project.finals(name, method)[-1]
    seconds = sum(cpu_seconds(step) * (step.stage not in SUPPLIES) for step in lineage(evaluate))
    report = read_json(Path(str(evaluate["acc.json"])))
    predictions, truth = (
        read_table(Path(str(evaluate.inputs[n]))) for n in ("predictions", "truth")
    )
    errors = []
    for _, judged in predictions.merge(truth).groupby("seed"):
        wrong = ~matched(judged["cluster"].to_numpy(), judged["truth"].to_numpy())
        surer = np.argsort(-judged["confidence"].to_numpy(), kind="stable")[: len(judged) // 2]
        errors.append((100 * wrong.mean(), 100 * wrong[surer].mean()))
    figures = {group: report[group] for group in ("all", "old", "new")}
    figures |= dict(zip(("error", "surer_half"), np.mean(errors, axis=0).tolist(), strict=True))
    figures["seconds_a_seed"] = seconds / len(errors)
    return {key: round(value, 1) for key, value in figures.items()} | {
        "seeds": [[round(seed[g], 2) for g in ("all", "old", "new")] for seed in report["seeds"]],
        "classes": report["settings"]["classes"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--configfile", type=Path, required=True, help="with absolute paths")
    parser.add_argument("--config", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--ablation", choices=ABLATIONS)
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
    # A step's name does not tell of a patch, so each has a folder of its own.
    folder = options.work / (options.ablation or "whole")
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    for target, replacement in ABLATIONS.get(options.ablation, {}).items():
        patch(target, replacement).start()
    project = Project(config, "cache")
    for name in config["datasets"]:
        for method in options.methods:
            print(name, method, json.dumps(measure(project, name, method)), flush=True)


if __name__ == "__main__":
    main()
