"""Kills, a full disk, damaged files and careless copies: the right result, or a named file."""

import os
import random
import re
import shlex
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from pandas.testing import assert_frame_equal

from tests import kills, system
from tests.workspace import ROOT, TINY, Workspace


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("faults")).populate()
    workspace.configure(baseline_epochs=30)
    workspace.warm = False  # the kills are timed by its steps
    workspace.make("simgcd")
    return workspace


def assert_same_result(work, done):
    assert_frame_equal(work.predictions("simgcd"), done.predictions("simgcd"), check_exact=True)
    assert work.accuracy("simgcd") == done.accuracy("simgcd")


def test_killed_runs_end_as_an_undisturbed_one(done, tmp_path):
    plan = kills.moments(done, ["bank", "baseline", "baseline", "collect"], seed=0)
    hit = kills.survive(done, done.fresh(tmp_path / "killed"), ["tiny/simgcd/acc.json"], plan)
    assert set(hit) == {"bank", "baseline", "collect"}


def test_a_full_disk_names_the_file_and_the_run_goes_on_when_there_is_room(done, tmp_path):
    system.need("a small disk", "mount", "unshare", namespaces=["--mount", "--map-root-user"])
    work = done.fresh(tmp_path / "full")
    (work.folder / "results/tiny").mkdir()
    run = shlex.join(map(str, work.command("tiny/simgcd/acc.json")))
    script = f"""
        mount -t tmpfs -o size=2m none results/tiny
        ! {run} 2>first.txt
        mount -o remount,size=500m results/tiny
        {run} 2>second.txt
        cp -r results/tiny kept && umount results/tiny && mv -T kept results/tiny
    """
    isolated = ["unshare", "--mount", "--map-root-user", "bash", "-ec", script]
    subprocess.run(isolated, cwd=work.folder, check=True)
    first, second = ((work.folder / f"{name}.txt").read_text() for name in ("first", "second"))
    assert ".safetensors: No space left on device" in first
    assert "Traceback" not in first
    assert "rule bank" not in second
    assert_same_result(work, done)


@pytest.mark.parametrize(
    ("patterns", "redone"),
    [
        (["tiny/simgcd/*.parquet"], {"publish"}),
        (["tiny/_steps/**/all-seeds/predictions.parquet"], {"collect", "evaluate", "publish"}),
        (
            ["_banks/*/*.safetensors", "tiny/_steps/**/features.parquet"],
            {"bank", "baseline", "pack", "features", "predict", "collect", "evaluate", "publish"},
        ),
    ],
)
def test_a_truncated_file_is_made_again(done, tmp_path, patterns, redone):
    work = done.copy(tmp_path / "cut")
    work.make("simgcd")  # the images have moved
    for pattern in patterns:
        for path in work.folder.glob(f"results/{pattern}"):
            os.truncate(path, path.stat().st_size // 2)
    assert set(work.make("simgcd")) == redone
    assert_same_result(work, done)


def test_a_copy_without_file_times_or_snakemakes_records_is_neither_redone_nor_stale(
    done, tmp_path
):
    work = done.copy(tmp_path / "copy")
    subprocess.run(["rm", "-r", work.folder / ".snakemake"], check=True)
    rng = random.Random(0)
    for path in sorted(work.folder.rglob("*")):
        os.utime(path, (rng.randrange(10**9),) * 2)
    assert set(work.make("simgcd")) == {"manifest", "collect", "evaluate", "publish"}
    assert_same_result(work, done)
    assert "baseline" in work.make("simgcd", "--dry-run", "--config", "block_lr=0.01")


def test_a_step_made_again_by_force_or_by_hand_leaves_nothing_stale(done, tmp_path):
    work = done.copy(tmp_path / "forced")
    work.make("simgcd")
    later = {"collect", "evaluate", "publish"}
    assert set(work.make("simgcd", "--dry-run", "--forcerun", "predict")) == {"predict", *later}
    # The same result again changes nothing. Another one, here from an option given by hand, does.
    work.make("simgcd", "--forcerun", "predict", "--until", "predict")
    assert work.make("simgcd") == {}
    command = work.log("predict", method="simgcd")
    pretrained = "--features results/tiny/pretrained/features.parquet"
    other = re.sub(r"--features \S+", pretrained, command.splitlines()[0])
    work.jobs("pretrained/features.parquet")
    subprocess.run(other, shell=True, cwd=work.folder, check=True)
    assert set(work.make("simgcd")) == {"predict", *later}
    assert_same_result(work, done)


@pytest.mark.slow
def test_a_bank_that_will_not_fit_stops_the_run_at_once(tmp_path):
    work = Workspace(tmp_path).populate()
    assert "the bank of crops takes 0.0," in work.attempt("tiny/simgcd/acc.json", "-n").stdout
    work.configure(backbone="vit_base_patch8_224.dino", image_size=2048, views=1024)
    result = work.attempt("tiny/simgcd/acc.json")
    assert result.returncode != 0
    size = 65 * 1023 * (256**2 + 1 + 8) * 768
    for words in f"{size / 1e9:,.2f} GB more", "fewer views", "bank_dir", "views: live":
        assert words in result.stdout
    assert not (tmp_path / "results").exists()


def test_two_processes_train_on_live_views(done, tmp_path):
    work = done.fresh(tmp_path / "live")
    work.warm = False
    tiny = TINY["datasets"]["tiny"] | {"processes": 2}
    work.configure(views="live", baseline_epochs=2, datasets={"tiny": tiny})
    assert "bank" not in work.make("simgcd")
    assert len(work.predictions("simgcd")) == 67
    assert work.accuracy("simgcd")["settings"]["processes"] == 2
    assert not work.shards()


def test_the_workflow_serves_as_a_module(done, tmp_path):
    """The Snakefile is the one in the manual."""
    work = done.fresh(tmp_path / "module")
    manual = (ROOT / "docs/cluster.md").read_text()
    example = manual.partition("```python\n")[2].partition("```")[0].replace("/cub/", "/tiny/")
    (work.folder / "Snakefile").write_text(example.replace("path/to/startover", str(ROOT)))
    settings = yaml.safe_load((work.folder / "tiny.yaml").read_text())
    (work.folder / "config.yaml").write_text(yaml.safe_dump({"startover": settings}))
    subprocess.run([sys.executable, "-m", "snakemake", "-c1"], cwd=work.folder, check=True)
    found = pd.read_parquet(work.folder / "mine.parquet").drop(columns="path")
    assert_frame_equal(found, done.predictions("simgcd"), check_exact=True)
    again = subprocess.run(
        [sys.executable, "-m", "snakemake", "-n"], cwd=work.folder, capture_output=True, text=True
    )
    assert "Nothing to be done" in again.stdout + again.stderr
