"""The users' exact command, from the root of a clone, on a real Slurm with fake GPUs."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from pandas.testing import assert_frame_equal

from tests import system
from tests.workspace import ROOT, TINY, Workspace

SETTINGS = TINY | {"seeds": [0, 1, 2], "baseline_epochs": 50, "round_epochs": 1}
SETTINGS["datasets"] = {"cub": TINY["datasets"]["tiny"]}
RESULT = "results/cub/simgcd_sel"


def clone(folder):
    """As CUB, its data has a test split."""
    work = Workspace(folder).populate()
    work.own_code(folder)
    work.write_rows(work.rows().assign(split=["test" if n % 13 == 9 else "" for n in range(67)]))
    defaults = yaml.safe_load((ROOT / "config.yaml").read_text())
    (folder / "config.yaml").write_text(yaml.safe_dump(defaults | SETTINGS))
    return folder


def run(folder, *command, **more):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 900}
    environment = os.environ | {"PATH": path} | more
    result = subprocess.run(command, cwd=folder, env=environment, **options)
    assert result.returncode == 0, result.stdout


def need_slurm():
    programs = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare")
    system.need("a local Slurm", *programs, namespaces=["--net", "--pid", "--fork"])


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, request):
    need_slurm()
    request.getfixturevalue("backbone")  # downloads the weights: the cluster has no network
    folder = clone(tmp_path_factory.mktemp("cluster"))
    profile = folder / "slurm/config.yaml"
    site = profile.read_text().replace("# slurm_partition: gpu", "slurm_partition: second")
    site = site.replace("seconds-between-status-checks: 5", "seconds-between-status-checks: 1")
    profile.write_text(f"{site}max-threads: 1\n")  # the number of threads decides the rounding
    scripts = ROOT / "tests/slurm"
    run(folder, scripts / "cluster.sh", scripts / "session.sh", HF_HUB_OFFLINE="1")
    return folder


def records(file):
    """Slurm's own."""
    lines = file.read_text().splitlines()
    table = pd.DataFrame([dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines])
    return table.assign(rule=table["Comment"].str.extract(r"rule_([a-z]+)"))


@pytest.fixture(scope="module")
def jobs(cluster):
    return records(cluster / "jobs.txt")


def test_a_step_queues_where_it_is_long_and_asks_for_a_gpu_only_if_it_uses_one(cluster):
    jobs = records(cluster / "live-jobs.txt").set_index("rule")
    assert jobs["TresPerJob"].notna().to_dict() == {"pretrained": True, "count": False}
    assert jobs["Partition"].to_dict() == {"pretrained": "second", "count": "first"}


def test_three_seeds_take_eleven_allocations_and_each_asks_for_a_gpu(jobs):
    expected = {"centre": 1, "bank": 1, "baseline": 3, "rounds": 3, "retrain": 3}
    assert Counter(jobs["rule"]) == expected
    assert set(jobs["TresPerJob"]) == {"gres:gpu:1"}
    assert set(jobs["JobState"]) == {"COMPLETED"}
    assert set(jobs["Partition"]) == {"second"}
    assert jobs["MinMemoryNode"].str.fullmatch(r"600\dM").all()


def test_seeds_run_side_by_side(jobs):
    baselines = jobs.query("rule == 'baseline'")
    assert baselines["StartTime"].sort_values().iloc[1] < baselines["EndTime"].min()


def test_a_requeued_training_resumes(cluster, jobs):
    assert jobs.query("rule == 'baseline'")["Restarts"].astype(int).sum() == 1
    logs = [log.read_text() for log in cluster.glob("results/cub/_steps/**/logs/baseline.log")]
    assert sorted("resuming after epoch" in log for log in logs) == [False, False, True]
    assert not list(cluster.rglob("checkpoint.safetensors"))


def test_the_result_is_that_of_a_local_run(cluster, tmp_path):
    local = clone(tmp_path)
    run(local, "snakemake", f"{RESULT}/acc.json", "-c1", "--config", "seeds=[0]")
    for name in "predictions", "selections", "losses":
        found, expected = (
            pd.read_parquet(f / RESULT / f"{name}.parquet") for f in (cluster, local)
        )
        found, expected = (
            table.drop(columns="path", errors="ignore").query("seed == 0").reset_index(drop=True)
            for table in (found, expected)
        )
        assert_frame_equal(found, expected, check_exact=True)
    found, expected = (json.loads((f / RESULT / "acc.json").read_text()) for f in (cluster, local))
    assert found["seeds"][:1] == expected["seeds"]
    assert found["test"]["seeds"][:1] == expected["test"]["seeds"]


@pytest.mark.skipif(torch.cuda.is_available(), reason="the fake GPUs would be real ones here")
def test_a_job_that_cannot_use_its_gpu_fails_and_says_why(cluster):
    assert (cluster / "with-0-gpus.txt").read_text().split()[-1] == "cpu"
    assert (
        "has or wants a GPU, but torch cannot use one" in (cluster / "with-1-gpus.txt").read_text()
    )
