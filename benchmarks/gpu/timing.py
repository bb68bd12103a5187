"""The real workflow's time for each stage, beside the plain loop's on the same device."""

import json
import statistics
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from benchmarks.engine import folded_steps
from benchmarks.generated import generate_bank
from benchmarks.plain import plain_steps
from startover.backbone.spec import Backbone
from startover.bank.disk import DiskBank
from startover.bank.window import Window
from startover.cli.driver import available_cores
from startover.errors import UserError
from startover.io.images import ImageFile
from startover.runs.installation import WORKFLOW_ROOT
from startover.runs.settings import defaults
from startover.runtime import gpus

METHODS = ("simgcd_sel", "gcd_sel", "discover")
TRAININGS = ("baseline", "round", "retrain", "adapt")
SCHEDULE = ("baseline_epochs", "round_epochs", "retrain_epochs", "rounds")
SLOWEST_STEP = 0.003  # seconds; with a slower one the whole schedule would not end in time


def time_methods(
    work: Path, files: list[ImageFile], classes: int, settings: dict[str, Any]
) -> None:
    """`work` holds the backbone and the photos."""
    ours, plain = _step_seconds(work, files, classes, settings)
    print(
        f"\nA step takes {1e3 * ours:.2f} ms. A plain one takes {1e3 * plain['plain']:.0f} ms, "
        f"or {1e3 * plain['plain, half precision']:.0f} ms in half precision."
    )
    if settings["device"] == "cuda" and (share := SLOWEST_STEP / ours) < 1:
        settings = settings | {key: max(1, round(share * defaults()[key])) for key in SCHEDULE}
        print(f"To end in time, the paper's schedule is cut to {share:.0%}.")
    dataset = {"generated": {"layout": "cub", "path": str(work / "photos")}}
    (work / "config.json").write_text(json.dumps(settings | {"seeds": [0], "datasets": dataset}))
    torch.cuda.empty_cache()
    gpus.release()
    seen: set[str] = set()
    for method in METHODS:
        seconds = _make(work, f"results/generated/{method}/acc.json")
        steps = pd.read_parquet(work / f"results/generated/{method}/steps.parquet")
        steps = steps[~steps["log"].isin(seen)]
        seen |= set(steps["log"])
        table = _by_stage(work, steps, plain)
        ratios = " and ".join(f"{table[name].sum() / seconds:.1f}" for name in plain)
        print(f"\n{method}: {seconds:.0f} s in all, {ratios} times as fast as the plain loops")
        print(table.round(1).to_string(na_rep=""), flush=True)
    stored = sum(file.stat().st_size for file in (work / "results").rglob("*") if file.is_file())
    print(f"\nThe results take {stored / 1e9:.1f} GB, with the bank.")


def _step_seconds(
    work: Path, files: list[ImageFile], classes: int, settings: dict[str, Any]
) -> tuple[float, dict[str, float]]:
    device, backbone = torch.device(settings["device"]), work / "backbone"
    paths, hashes = [file.path for file in files[:1280]], [file.hash for file in files[:1280]]
    labels = np.where(np.arange(len(paths)) % 4, -1, np.arange(len(paths)) % classes // 2)
    shape = Backbone(settings["backbone"], settings["image_size"]).traits()
    generate_bank(work / "timed", hashes, 2, shape)
    source = Window(DiskBank(work / "timed", hashes, 2, device), None)
    ours = statistics.median(islice(folded_steps(backbone, source, labels, classes), 5))
    loops = {
        name: plain_steps(backbone, paths, labels, classes, device, half=half)
        for name, half in {"plain": False, "plain, half precision": True}.items()
    }
    return ours, {name: min(islice(loop, 3)) for name, loop in loops.items()}


def _make(work: Path, target: str) -> float:
    command = [sys.executable, "-m", "snakemake", target, "-s", str(WORKFLOW_ROOT / "Snakefile")]
    command += ["--cores", str(available_cores()), "--configfile", "config.json"]
    started = time.monotonic()
    run = subprocess.run(command, cwd=work, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if run.returncode:
        raise UserError(f"{target} failed:\n{run.stdout.decode(errors='replace')[-5000:]}")
    return time.monotonic() - started


def _by_stage(work: Path, steps: pd.DataFrame, plain: dict[str, float]) -> pd.DataFrame:
    """The plain loop's seconds are those of a step, times the stage's steps."""
    files = (work / folder / "losses.parquet" for folder in steps["folder"])
    pairs = zip(files, steps["stage"].isin(TRAININGS), strict=True)
    counts = np.array([pd.read_parquet(f)["steps"].sum() if own else np.nan for f, own in pairs])
    table = steps[["stage"]].assign(jobs=1, seconds=steps["seconds"])
    table = table.assign(**{name: counts * seconds for name, seconds in plain.items()})
    return table.groupby("stage", sort=False).sum(min_count=1)
