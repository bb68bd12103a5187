"""After any change, a run gives what a fresh run gives. These use the short method, simgcd."""

import os
import re
import shutil
import statistics

import pytest
from pandas.testing import assert_frame_equal
from PIL import Image

from tests.workspace import Workspace


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("staleness")).populate()
    workspace.make("simgcd")
    return workspace


def change_a_setting(work):
    work.configure(block_lr=0.03)


def add_an_image(work):
    Image.new("L", (8, 8), 99).save(work.photos / "0 added.png")
    rows = work.rows()
    rows.loc[len(rows)] = ["0 added.png", "", "seven"]
    work.write_rows(rows)


def remove_an_image(work):
    work.write_rows(work.rows().drop(index=3))


def replace_an_image(work):
    path = work.photos / work.rows()["path"][3]
    times = path.stat()
    Image.new("L", (8, 8), 200).save(path)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def change_a_label(work):
    rows = work.rows()
    rows.loc[3, "label"] = "007"
    work.write_rows(rows)


@pytest.mark.parametrize(
    ("change", "new_views"),
    [
        (change_a_setting, None),
        (change_a_label, None),
        (add_an_image, 3),
        (replace_an_image, 3),
        (remove_an_image, 0),
    ],
)
def test_a_change_gives_what_a_fresh_run_gives(done, tmp_path, change, new_views):
    work = done.copy(tmp_path / "changed")
    change(work)
    if change in (change_a_setting, replace_an_image):
        shutil.rmtree(work.folder / ".snakemake")
    jobs = work.make("simgcd")
    fresh = work.fresh(tmp_path / "fresh")
    fresh.make("simgcd")
    assert not work.predictions("simgcd").equals(done.predictions("simgcd"))
    assert_frame_equal(work.predictions("simgcd"), fresh.predictions("simgcd"), check_exact=True)
    assert work.accuracy("simgcd") == fresh.accuracy("simgcd")
    assert done.shards().items() <= work.shards().items()
    if new_views is None:
        assert "bank" not in jobs
    else:
        logs = (work.folder / log for log in work.steps("bank", method="simgcd")["log"])
        made = (re.search(r"(\d+) of \d+ views are new", log.read_text())[1] for log in logs)
        assert sum(map(int, made)) == new_views


def test_another_seed_trains_only_that_seed_and_gives_a_deviation(done, tmp_path):
    work = done.copy(tmp_path / "seeds")
    jobs = work.make("simgcd", "--config", "seeds=[0,5]")
    assert (jobs["baseline"], jobs["bank"]) == (1, 0)
    report = work.accuracy("simgcd")
    assert report["seeds"][0] == done.accuracy("simgcd")["seeds"][0]
    figures = [seed["all"] for seed in report["seeds"]]
    assert report["all"] == pytest.approx(statistics.mean(figures))
    assert report["std"]["all"] == pytest.approx(statistics.stdev(figures))
    first, second = (part["confidence"] for _, part in work.predictions("simgcd").groupby("seed"))
    assert first.tolist() != second.tolist()


def test_a_bank_elsewhere_serves_another_project(done, tmp_path):
    shutil.copytree(done.folder / "results/_banks", tmp_path / "our banks")
    work = done.fresh(tmp_path / "other")
    work.make("simgcd", "--config", f"bank_dir={tmp_path}/our banks")
    assert re.findall(r"(\d+) of \d+ views are new", work.said) == ["0", "0"]
    assert_frame_equal(work.predictions("simgcd"), done.predictions("simgcd"), check_exact=True)


def test_a_nan_loss_fails_the_job_and_leaves_no_model(done, tmp_path):
    work = done.copy(tmp_path / "nan")
    result = work.attempt("tiny/simgcd/acc.json", "--config", "block_lr=1e30")
    assert result.returncode != 0
    assert "The loss turned NaN" in result.stdout
    assert "Traceback" not in result.stdout
    assert not list(work.folder.glob("results/tiny/**/block_lr-1e+30/**/*.safetensors*"))
    assert list(work.folder.glob("results/tiny/**/block_lr-1e+30/**/baseline.log"))
    assert work.accuracy("simgcd") == done.accuracy("simgcd")


def test_a_report_once_asked_for_is_renewed_with_the_other_files(done, tmp_path):
    work = done.copy(tmp_path / "report")
    assert work.attempt("tiny/simgcd/report.html").returncode == 0
    (work.photos / "7 {2}.png").write_text("not a picture")
    assert "7 {2}.png: not an image" in work.attempt("tiny/simgcd/acc.json").stdout
    page = (work.folder / "results/tiny/simgcd/report.html").read_text()
    assert f"{work.accuracy('simgcd')['all']:.1f}%" in page
    assert work.table("unreadable", ".")["path"].item() in page
    assert len(work.predictions("simgcd")) == 66
