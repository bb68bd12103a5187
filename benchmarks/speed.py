"""The pipeline against the plain loop, on the CPU and in one run. See docs/performance.md.

python -m benchmarks.speed path/to/cub-layout --work /scratch/speed

It takes about an hour on two cores with 50 classes, and 25 GB of disk.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from benchmarks.engine import banking_speed, folded_steps
from benchmarks.generated import generate_bank
from benchmarks.plain import plain_steps
from startover.backbone.pretrained import export
from startover.backbone.spec import Backbone
from startover.bank.disk import DiskBank
from startover.bank.frozen import FrozenBlocks
from startover.bank.views import Cropper
from startover.bank.window import Window
from startover.datasets.manifest import build_manifest
from startover.datasets.survey import load
from startover.io.files import read_json, write_json
from startover.io.images import ImageFile
from startover.runtime.devices import choose_device
from startover.training.schedule import steps_per_epoch

SMALL, BASE = "vit_small_patch16_224.dino", "vit_base_patch16_224.dino"
SNAKEFILE = Path(__file__).parents[1] / "Snakefile"
RESULT = "results/birds/simgcd_sel"
VIEWS, SIZE = 8, 224


class Benchmark:
    def __init__(self, folder: Path, work: Path) -> None:
        self.folder, self.work, self.device = folder, work, choose_device("cpu")
        dataset = load("cub", str(folder), work / "hashes")
        self.classes = dataset.classes or 0
        self.rows = build_manifest(dataset).query("split != 'validation'")
        self.labels = self.rows["class_index"].to_numpy()

    def backbone(self, name: str) -> Path:
        if not (self.work / name / "model.safetensors").exists():
            export(Backbone(name, SIZE), self.work / name)
        return self.work / name

    def plain(self, name: str) -> Any:
        paths = self.rows["path"].tolist()
        return plain_steps(self.backbone(name), paths, self.labels, self.classes, self.device)

    def step(self) -> dict[str, Any]:
        """ViT-B/16. The two loops take turns, so that they meet the same machine."""
        bank, images = self.work / "generated", self.rows["hash"].tolist()
        generate_bank(bank, images, 2, (197, 768))
        source = Window(DiskBank(bank, images, 2, self.device), None)
        ours = folded_steps(self.backbone(BASE), source, self.labels, self.classes)
        plain, folded = [], list(islice(ours, 3))
        for seconds in islice(self.plain(BASE), 2):
            plain.append(seconds)
            folded += islice(ours, 3)
        with torch.profiler.profile() as profile:
            next(ours)
        shutil.rmtree(bank)
        top = sorted(profile.key_averages(), key=lambda entry: -entry.self_cpu_time_total)[:5]
        steps = steps_per_epoch(len(self.labels))
        return {
            "plain_seconds": plain,
            "folded_seconds": folded,
            "times_faster": statistics.fmean(plain) / statistics.fmean(folded),
            "profile_ms": {entry.key: entry.self_cpu_time_total / steps / 1e3 for entry in top},
        }

    def bank(self) -> dict[str, Any]:
        """Banking against the frozen blocks alone, on pixels that are ready, in turns."""
        vit = self.backbone(SMALL) / "vit.safetensors"
        frozen = FrozenBlocks(vit, Cropper(SIZE, flip=True, upright=False), self.device)
        files = map(ImageFile, self.rows["hash"], self.rows["path"])
        pixels = torch.randn(frozen.batch, 3, SIZE, SIZE)
        frozen.vit.forward_features(pixels)
        bare, banking = [], []
        for _ in range(8):
            banking.append(
                banking_speed(self.work / "timed", frozen, list(islice(files, 6)), VIEWS)
            )
            started = time.perf_counter()
            for _ in range(6):
                frozen.vit.forward_features(pixels)
            bare.append(6 * frozen.batch / (time.perf_counter() - started))
        shutil.rmtree(self.work / "timed")
        speeds = statistics.harmonic_mean(banking), statistics.harmonic_mean(bare)
        return {"banking": speeds[0], "bare": speeds[1], "share": speeds[0] / speeds[1]}

    def snakemake(self, *options: str, **changes: Any) -> float:
        config = {"backbone": SMALL, "block_lr": 0.01, "views": VIEWS, "seeds": [0], **changes}
        config["device"] = "cpu"
        config["datasets"] = {"birds": {"layout": "cub", "path": str(self.folder)}}
        (self.work / "config.json").write_text(json.dumps(config))
        command = [sys.executable, "-m", "snakemake", f"{RESULT}/acc.json", "--cores", "all"]
        command += ["-s", str(SNAKEFILE), "--configfile", "config.json", "--quiet", "all", *options]
        started = time.perf_counter()
        subprocess.run(command, cwd=self.work, check=True)
        return time.perf_counter() - started

    def pipeline(self, stages: set[str], **changes: Any) -> dict[str, Any]:
        """One run, against plain steps timed before and after it and scaled to its `stages`."""
        loop = self.plain(SMALL)
        plain = [next(loop)]
        seconds = self.snakemake(**changes)
        plain.append(next(loop))
        steps = pd.read_parquet(self.work / RESULT / "steps.parquet")
        trainings = steps.loc[steps["stage"].isin(stages), "folder"]
        count = sum(
            pd.read_parquet(self.work / f / "losses.parquet")["steps"].sum() for f in trainings
        )
        usage = steps.groupby("stage", sort=False).agg({"seconds": "sum", "peak_memory_mb": "max"})
        report = read_json(self.work / RESULT / "acc.json")
        return {
            "seconds": seconds,
            "plain_step_seconds": plain,
            "steps": int(count),
            "times_faster": float(count * statistics.fmean(plain) / seconds),
            "accuracy": [report[name] for name in ("all", "old", "new")],
            "stages": usage.to_dict("index"),
        }

    def from_nothing(self) -> dict[str, Any]:
        shutil.rmtree(self.work / "results", ignore_errors=True)
        return self.pipeline({"baseline", "round", "retrain"})

    def another_gamma(self) -> dict[str, Any]:
        return self.pipeline({"round", "retrain"}, gamma=0.5)

    def another_seed(self) -> dict[str, Any]:
        return self.pipeline({"baseline", "round", "retrain"}, seeds=[1])

    def dry_run(self) -> dict[str, Any]:
        self.snakemake()
        return {"seconds": [self.snakemake("--dry-run") for _ in range(5)]}


PARTS = ["step", "bank", "from_nothing", "another_gamma", "another_seed", "dry_run"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CUB-200-2011, or some of its classes")
    parser.add_argument("--work", type=Path, required=True, help="a folder of its own")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    benchmark = Benchmark(options.folder.resolve(), options.work.resolve() / "startover-speed")
    for part in options.parts:
        figures = getattr(benchmark, part)()
        write_json(benchmark.work / f"{part}.json", figures)
        print(part, json.dumps(figures, indent=2), flush=True)


if __name__ == "__main__":
    main()
