"""A working directory with a tiny dataset, in which the real Snakemake runs."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import yaml
from PIL import Image
from safetensors.numpy import load_file
from sklearn.datasets import load_digits

ROOT = Path(__file__).parents[1]
TINY = {
    "backbone": "vit_small_patch16_224.dino",
    "image_size": 32,
    "framing": "centre",
    "views": 3,
    "block_lr": 0.003,
    "device": "cpu",
    "seeds": [0],
    "baseline_epochs": 20,
    "rounds": 2,
    "round_epochs": 2,
    "retrain_epochs": 3,
    "datasets": {
        "tiny": {"layout": "table", "path": "my photos/list.csv", "classes": 5, "entropy_weight": 2}
    },
}
JOB = r"(?m)^ *(?:Job \d+: )?(?:local)?rule (\w+):"
NAMES = {0: "zero's", 1: "007", 4: "NA", 6: "{six}", 7: "seven"}  # the old ones are 1 and 6


WARM = {}  # the variable that names the session's warm process


def assert_documented(work):
    """Every table, column and key of acc.json is in the manual."""
    manual, names = (ROOT / "docs/outputs.md").read_text(), set()
    for path in (work.folder / "results/tiny").rglob("*.parquet"):
        names |= {path.name, *pq.read_schema(path).names}
    for path in work.folder.glob("results/tiny/*/acc.json"):
        names |= set(json.loads(path.read_text()))
    assert {name for name in names if f"`{name}`" not in manual} == set()


class Workspace:
    def __init__(self, folder):
        self.folder = folder
        self.photos, self.root, self.warm = folder / "my photos", ROOT, True

    def populate(self):
        """Fewer images than a batch, and two of them twice."""
        self.photos.mkdir(parents=True)
        digits, rows = load_digits(), []
        for digit, name in NAMES.items():
            for number, ink in enumerate(digits.images[digits.target == digit][:13]):
                file = f"{digit} {{{number}}}.png"
                Image.fromarray((ink * 15).astype(np.uint8)).save(self.photos / file)
                rows.append([file, name if digit in (1, 6) and number < 7 else "", name])
        for file, _, name in rows[0], rows[-1]:
            shutil.copy(self.photos / file, self.photos / f"copy of {file}")
            rows.append([f"copy of {file}", "", name])
        self.write_rows(pd.DataFrame(rows, columns=["path", "label", "truth"]))
        self.configure()
        return self

    def configure(self, **changes):
        (self.folder / "tiny.yaml").write_text(yaml.safe_dump(TINY | changes))

    def rows(self):
        return pd.read_csv(self.photos / "list.csv", dtype=str, keep_default_na=False)

    def write_rows(self, rows):
        rows.to_csv(self.photos / "list.csv", index=False)

    def write_baseline(self, name="own.csv"):
        """Another method's clusters: the true classes under other names, one image in six wrong."""
        rows = self.rows()
        clusters = "c" + rows["truth"].rank(method="dense").astype(int).astype(str)
        clusters[::6] = clusters.shift(13)[::6].fillna("c1")
        pd.DataFrame({"id": rows["path"], "cluster": clusters}).to_csv(
            self.folder / name, index=False
        )
        return name

    def copy(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True)
        return Workspace(folder)

    def own_code(self, folder):
        """From now on, run a copy of the code in this folder, which may be edited."""
        for name in "workflow", "src", "envs":
            shutil.copytree(ROOT / name, folder / name)
        for name in "Snakefile", "config.yaml", "slurm", "profiles":
            shutil.copy(ROOT / name, folder, follow_symlinks=False)
        self.root = folder

    def edit(self, file, old, new):
        text = (self.root / file).read_text()
        assert self.root != ROOT
        assert old in text
        (self.root / file).write_text(text.replace(old, new))

    def fresh(self, folder):
        """The same data and settings, with no result. Only the download is kept."""
        ignore = shutil.ignore_patterns("tiny", "_banks", ".snakemake")
        shutil.copytree(self.folder, folder, ignore=ignore)
        return Workspace(folder)

    def command(self, target, *options, more=()):
        targets = [f"results/{target}", *more]
        words = [sys.executable, "-m", "snakemake", *targets, "-s", self.root / "Snakefile"]
        return [
            *words,
            "-d",
            self.folder,
            "-c1",
            "--scheduler=greedy",  # the other starts a solver for each job
            "--configfile",
            self.folder / "tiny.yaml",
            *options,
        ]

    def environment(self):
        """Importing torch takes most of a tiny step, so those of the checkout's code are forked."""
        return os.environ | (WARM if self.warm and self.root == ROOT else {})

    def attempt(self, target, *options, more=()):
        return subprocess.run(
            self.command(target, *options, more=more),
            env=self.environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, command):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(command, check=True, **options).stdout

    def target(self, name, *options):
        """What a named target, such as `clean`, says."""
        return self.run(
            [name if word == "results/" else word for word in self.command("", *options)]
        )

    def make(self, method="simgcd_sel", *options):
        return self.jobs(f"{method}/acc.json", *options)

    def jobs(self, file, *options):
        """Make this file of the dataset, and count the jobs of each rule."""
        result = self.attempt(f"tiny/{file}", *options)
        self.said = result.stdout
        assert result.returncode == 0, result.stdout
        if not {"-n", "--dry-run", "--touch"} & set(options):  # no step takes another's record
            logs = re.findall(r"(?m)^ +log: (results/\S+)$", result.stdout)
            assert [log for log in logs if not (self.folder / log).exists()] == []
        return Counter(re.findall(JOB, result.stdout))

    def table(self, name, method="simgcd_sel"):
        return pd.read_parquet(self.folder / "results/tiny" / method / f"{name}.parquet")

    def predictions(self, method="simgcd_sel"):
        return self.table("predictions", method).drop(columns="path")

    def accuracy(self, method="simgcd_sel"):
        return json.loads((self.folder / "results/tiny" / method / "acc.json").read_text())

    def steps(self, stage, number=None, method="simgcd_sel"):
        steps = self.table("steps", method)
        steps = steps[steps["round"] == number] if number else steps
        return steps[steps["stage"] == stage]

    def step(self, stage, number=None):
        """The folder of the first such step of simgcd_sel."""
        return self.folder / self.steps(stage, number)["folder"].iloc[0]

    def log(self, stage, number=None, method="simgcd_sel"):
        return (self.folder / self.steps(stage, number, method)["log"].iloc[0]).read_text()

    def prototypes(self, stage):
        return len(load_file(self.step(stage) / "block.safetensors")["prototypes"])

    def shards(self):
        return {p.name: p.stat().st_mtime_ns for p in self.folder.glob("results/_banks/*/*.safe*")}


def assert_timm_gives_the_features(work, run):
    """Of a seed's folder, with timm's own transform and no code of ours."""
    import timm
    import torch
    from safetensors.torch import load_file

    import startover.backbone.architecture  # noqa: F401, makes the hub's timeout one that works

    folder = work.folder / "results/tiny" / run
    model = timm.create_model(TINY["backbone"], pretrained=True, num_classes=0, img_size=32).eval()
    transform = timm.data.create_transform(32, crop_pct=0.875, interpolation="bicubic")
    table = pd.read_parquet(folder / "features.parquet")
    crops = torch.stack(
        [transform(Image.open(work.photos / i).convert("RGB")) for i in table["id"]]
    )

    def error():
        found = torch.nn.functional.normalize(model(crops)).detach().numpy()
        return np.linalg.norm(found - np.stack(table["feature"]), axis=1).max()

    untrained = error()
    model.load_state_dict(load_file(folder / "model.safetensors"))
    assert error() < min(0.01, untrained / 4)
