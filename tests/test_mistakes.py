"""A mistake stops the run before any work, and says what to change."""

import pytest
import yaml

from envs.render import render
from startover.errors import UserError
from startover.io.files import atomic
from startover.runs.settings import DatasetSettings, Settings, check_settings
from tests.workspace import ROOT, Workspace
from workflow import render_config

DEFAULTS = yaml.safe_load((ROOT / "config.yaml").read_text())
TARGET = "tiny/simgcd_sel/acc.json"


def tiny(**changes):
    return {"datasets": {"tiny": {"layout": "table", "path": "my photos/list.csv", **changes}}}


@pytest.mark.parametrize(
    ("target", "changes", "message"),
    [
        (TARGET, {"gama": 0.5}, "gama is not a setting. Did you mean 'gamma'?"),
        (TARGET, {"gamma": 1.5}, "gamma must be a number from 0 to 1, or auto, not 1.5"),
        (TARGET, {"views": 1}, "Set views to 2 or more"),
        ("tinny/simgcd/acc.json", {}, "no dataset 'tinny'. Did you mean 'tiny'?"),
        ("tiny/simgdc/acc.json", {}, "no method 'simgdc'. Choose from: kmeans, gcd,"),
        ("tiny/simgcd/acc.jsn", {}, "Did you mean 'simgcd/acc.json'?"),
        ("scars/simgcd/acc.json", {}, "stanford_cars. Put it there or change datasets.scars.path"),
        ("_paper/table8.md", {}, "no table 'table8'. Did you mean 'table"),
        ("tiny/own/acc.json", tiny(classes=5, baselines={"own": "no.csv"}), "no.csv is not a file"),
        (TARGET, tiny(), "Set datasets.tiny.classes"),
        (TARGET, tiny(classes=2), "no new cluster"),
        (TARGET, tiny(layout="cub", path="my photos"), "lacks images.txt"),
    ],
)
@pytest.mark.slow
def test_the_workflow_stops_before_any_work(tmp_path, target, changes, message):
    work = Workspace(tmp_path).populate()
    work.configure(**changes)
    result = work.attempt(target)
    assert result.returncode != 0
    assert message in result.stdout
    assert "Traceback" not in result.stdout
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gamma": -0.1}, "gamma must be"),
        ({"gamma": float("nan")}, "gamma must be"),
        ({"gamma": True}, "gamma must be"),
        ({"views": 0}, "views must be a whole number from 1"),
        ({"rounds": 2.5}, "rounds must be"),
        ({"baseline_epochs": 0}, "baseline_epochs must be a whole number from 1"),
        ({"seeds": [1, 1]}, "different whole numbers"),
        ({"strategy": "best"}, "neighbours, unconstrained or random"),
        ({"benchmarks": {"cub": {"k": 1}}}, "benchmarks.cub.k is not a setting"),
        ({"device": "gpu"}, "auto, cpu or cuda"),
        (tiny(clases=3), "datasets.tiny.clases is not a setting. Did you mean 'classes'"),
        (
            tiny(layout="csv"),
            "datasets.tiny.layout must be one of table, folders, boxes, embeddings",
        ),
        ({"datasets": {"a": {"path": "x"}}}, "datasets.a.layout is missing"),
        ({"datasets": {"a/b": {"layout": "digits"}}}, "datasets must be .* not 'a/b'"),
        ({"datasets": {"a": "photos.csv"}}, "each with a layout and a path"),
    ],
)
def test_a_wrong_setting_is_named(changes, message):
    with pytest.raises(UserError, match=message):
        check_settings(DEFAULTS | changes)


def test_settings_are_taken_as_people_type_them():
    typed = {"block_lr": "1e-3", "gamma": "Auto", "seeds": 4, "bank_dir": "null", "views": "8"}
    clean = {"block_lr": 0.001, "gamma": "auto", "seeds": [4], "bank_dir": None, "views": 8}
    assert check_settings(DEFAULTS | typed) == check_settings(DEFAULTS | clean)


def test_settings_names_may_have_any_letter_case():
    typed = {"Gamma": 0.5, "Datasets": {"Mine": {"Layout": "Table", "PATH": "A.csv"}}}
    clean = {"gamma": 0.5, "datasets": {"Mine": {"layout": "table", "path": "A.csv"}}}
    assert check_settings(typed | DEFAULTS) == check_settings(clean)


def test_every_setting_is_documented():
    manual = (ROOT / "docs/settings.md").read_text()
    assert set(DEFAULTS) == set(Settings.model_fields)
    assert [name for name in DEFAULTS if f"`{name}`" not in manual] == []
    assert [name for name in DatasetSettings.model_fields if f"`{name}`" not in manual] == []


def test_the_file_of_defaults_and_the_conda_files_are_up_to_date():
    assert (ROOT / "config.yaml").read_text() == render_config.render(), "run `make config`"
    for extra in "cpu", "gpu":
        text = (ROOT / "envs" / f"{extra}.yaml").read_text()
        assert text == render(extra), "run `make envs`"
        assert text.count("faiss") == text.count(f"faiss-{extra}") == 1


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(UserError, match="a: No space left"), atomic(tmp_path / "a") as temporary:
        temporary.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
