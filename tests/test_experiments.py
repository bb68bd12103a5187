"""Settings as axes: nothing is lost, going back trains nothing, and a grid is one table."""

import os
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from startover.errors import UserError
from startover.evaluation import ablation
from startover.runs.axes import AXES, UNSTATED, deciding, meant, spelt
from startover.runs.grid import grid_of
from startover.runs.project import Project
from startover.runs.settings import check_settings
from tests import naive
from tests.workspace import TINY, Workspace, assert_documented

SHORT = {"baseline_epochs": 6}
OTHER = "test_vit.random"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """Three images of each class are a test split, of which those of old classes have labels."""
    work = Workspace(tmp_path_factory.mktemp("experiments")).populate()
    rows = work.rows()
    tested = rows["path"].str.contains(r"^\d \{[456]\}")
    work.write_rows(rows.assign(split=np.where(tested, "Test", "train")))
    work.configure(**SHORT)
    work.make("simgcd")
    work.make("kmeans")
    return work


@pytest.fixture
def work(done, tmp_path):
    """It reads the original's images, so that no path in its tables is outdated."""
    copy = done.copy(tmp_path / "work")
    copy.settings = SHORT | {
        "datasets": {"tiny": TINY["datasets"]["tiny"] | {"path": f"{done.photos}/list.csv"}}
    }
    copy.configure(**copy.settings)
    return copy


def shown(work):
    files = (path for path in work.folder.glob("results/tiny/**/*.*") if "_steps" not in path.parts)
    return {path: hash(path.read_bytes()) for path in files if path.is_file()}


def test_a_test_split_is_not_trained_on_and_has_an_accuracy_of_its_own(done):
    tested = done.rows().query("split == 'Test'").set_index("path")["truth"]
    assert len(tested) == 15
    assert not set(tested.index) & set(done.table("labels", ".")["id"])
    assert "52 images, 8 with a label" in done.log("baseline", method="simgcd")
    for method in "simgcd", "kmeans":
        clusters = done.table("test_predictions", f"{method}/seed-0").set_index("id")["cluster"]
        found = tuple(done.accuracy(method)["test"][group] for group in ("all", "old", "new"))
        expected = naive.accuracies(list(clusters[tested.index]), list(tested), {"007", "{six}"})
        assert any(found == pytest.approx(each) for each in expected)
    assert done.accuracy("kmeans")["test"]["all"] > 70
    assert_documented(done)


def test_another_backbone_destroys_nothing_and_cleaning_frees_it(work):
    before = shown(work)
    work.make("kmeans", "--config", f"backbone={OTHER}")
    assert work.accuracy("kmeans")["settings"]["backbone"] == OTHER
    assert not list(work.folder.glob("results/tiny/simgcd/**/*.*"))  # it has the first backbone
    assert work.make("kmeans") == {"publish": 1}
    assert shown(work) == before

    assert work.make(f"kmeans/backbone-{OTHER}") == {"publish": 1}
    assert "Freed 0.0 MB" in work.target("clean")
    work.run(["rm", "-r", *work.folder.glob("results/tiny/*/backbone-*")])
    assert "Would free" in work.target("clean", "--dry-run")
    assert list(work.folder.rglob("*test_vit*"))
    work.target("clean")
    assert not list(work.folder.glob("results/**/*test_vit*"))
    assert shown(work) == before
    assert set(work.make("simgcd", "--dry-run")) <= {"publish"}


def test_results_of_other_labels_are_hidden_until_those_are_back(work):
    before, rows = work.accuracy("simgcd"), work.rows()
    work.configure(**SHORT)
    work.write_rows(rows.assign(label=rows["label"].mask(rows.index == 13, "")))
    work.make("kmeans")
    assert work.accuracy("kmeans")["counts"]["labelled"] == 7
    assert not list(work.folder.glob("results/tiny/simgcd/**/*.*"))
    work.write_rows(rows)
    work.make("kmeans")
    assert work.accuracy("simgcd") == before


def test_a_model_that_the_run_would_replace_is_refused_as_weights(work):
    own = "weights=results/tiny/simgcd/seed-0/model.safetensors"
    assert "Copy it elsewhere" in work.attempt("tiny/simgcd/acc.json", "--config", own).stdout


def interrupt(work, words, *options):
    """Ctrl-C, once the run says these words. A shell's background jobs would ignore it."""
    command = ["env", "--default-signal=INT", *work.command("tiny/simgcd/acc.json", *options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as run:
        assert any(words in line for line in run.stderr)
        time.sleep(0.2)  # Snakemake misses one that comes while it starts a job
        os.killpg(run.pid, signal.SIGINT)
        run.stderr.read()
    assert run.returncode != 0


def test_an_interrupted_trial_of_a_setting_or_of_code_loses_nothing(work, tmp_path):
    before = shown(work)
    interrupt(work, "with a label, on cpu", "--config", "baseline_epochs=2000")
    assert shown(work) == before
    assert work.make("simgcd") == {}

    work.own_code(tmp_path / "code")
    edit = "baseline_epochs,", "baseline_epochs + 1,"
    work.edit("src/startover/stages/baseline.py", *edit)
    interrupt(work, "rule features:")
    work.edit("src/startover/stages/baseline.py", *edit[::-1])
    assert set(work.make("simgcd")) <= {"publish"}
    assert shown(work) == before


def test_touch_accepts_changed_code_and_says_so_but_never_changed_data(work, tmp_path):
    before = work.accuracy("simgcd")
    work.own_code(tmp_path / "code")
    work.edit("src/startover/training/losses.py", "-1e9", "-1e8")
    work.make("simgcd", "--touch")
    assert work.make("simgcd") == {}
    found = work.accuracy("simgcd")
    assert [(each["stage"], each["steps"]) for each in found["accepted"]] == [("baseline", 1)]
    assert found | {"accepted": []} == before

    work.write_rows(work.rows().drop(index=8))
    work.configure(**SHORT)
    work.make("simgcd", "--touch")
    assert "baseline" in work.make("simgcd", "--dry-run")


def test_a_grid_shares_its_steps_and_is_one_table_in_three_forms(work):
    grid = {"methods": ["kmeans", "simgcd"], "entropy_weight": [2, 0.5]}
    work.configure(**work.settings, compare=grid)
    said = work.target("compare")
    assert (said.count("rule baseline:"), said.count("rule bank:")) == (1, 0)
    (file,) = work.folder.glob("results/_tables/entropy_weight-*.csv")
    table = pd.read_csv(file)
    expected = {"method": ["kmeans", "simgcd", "simgcd"], "entropy_weight": [None, 2, 0.5]}
    assert_frame_equal(table[list(expected)], pd.DataFrame(expected))
    assert work.make("simgcd/entropy_weight-0.5") == {"pack": 1, "publish": 1}
    for row, method in enumerate(["kmeans", "simgcd", "simgcd/entropy_weight-0.5"]):
        result = work.accuracy(method)
        figures = [result["all"], result["nmi"], result["test"]["new"]]
        assert list(table.loc[row, ["all", "nmi", "test_new"]]) == pytest.approx(figures, abs=1e-3)
    latex = file.with_suffix(".tex").read_text()
    assert r"The rows differ in method, entropy\_weight." in latex
    assert f"tiny & simgcd & 0.5 & {table['all'][2]:.1f} &" in latex
    assert file.with_suffix(".md").read_text() in said
    work.target("compare", "--config", "compare={methods: [simgcd]}")
    assert len(list(work.folder.glob("results/_tables/*.csv"))) == 2


@pytest.mark.slow
def test_a_dry_run_on_a_fresh_clone_says_what_it_costs(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    work = Workspace(tmp_path)
    (tmp_path / "tiny.yaml").write_text("seeds: [0, 1, 2]\n")
    said = work.attempt("cub/simgcd_sel/acc.json", "--dry-run").stdout
    for words in "the dataset cub", "(1.2 GB)", "dino from huggingface.co", "GPU time: about":
        assert words in said
    assert f"bank of crops takes {(5994 * 8 + 5794) * 205 * 768 / 1e9:.1f}," in said
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("name", AXES)
def test_every_axis_decides_some_result(name):
    results = [f"{method}/all-seeds/acc.json" for method in ("simgcd_sel", "gcd_sel", "discover")]
    assert any(name in deciding(result, UNSTATED, ()) for result in results)


def test_a_value_survives_its_segment():
    for name, value in ("backbone", "hf-hub:timm/resnet18.a1_in1k"), ("seeds", [0, 3]):
        assert getattr(check_settings({name: meant(name, spelt(value))}), name) == value


def test_int8_auto_rounds_only_discover(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project({"backbone": "vit_small_patch14_dinov2.lvd142m", "int8": "auto"})
    methods = "discover", "kmeans", "simgcd", "gcd_sel"
    rounded = [project.asked("cub", method, {}).axes["int8"] for method in methods]
    assert rounded == [True, False, False, False]


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"gama": [1]}, "Did you mean 'gamma'"),
        ({"device": ["cpu"]}, "no setting that decides a result"),
        ({"gamma": []}, "must be a list of values"),
        ({"name": "../x"}, "compare.name must be"),
        (dict.fromkeys(["rounds", "views", "classes"], [1] * 11), "1,000 is the limit"),
    ],
)
def test_a_mistake_in_a_grid_is_named(grid, message):
    with pytest.raises(UserError, match=message):
        grid_of(check_settings({"compare": grid}))


def test_a_table_has_means_and_deviations_and_keeps_names_as_text():
    figures = dict.fromkeys(["all", "old", "new", "nmi", "ari"], 50.04)
    result = figures | {"std": dict.fromkeys(figures, 1.26), "seeds": [{"seed": 0}, {"seed": 1}]}
    result |= {"dataset": "d", "subset": None}
    rows = [{"dataset": "d", "method": "m", "settings": {"weights": w}} for w in (r"\a_%|", "b")]
    table = ablation.tabulated(rows, [result] * 2)
    assert r"d & m & \textbackslash{}a\_\%\textbar{} & 50.0 $\pm$ 1.3 &" in ablation.latex(
        table, ""
    )
    assert r"| `d` | `m` | `\a_%\|` | 50.0 ± 1.3 |" in ablation.markdown(table, "")
