"""Each setting and each piece of code decides exactly the steps that depend on it."""

import json
import shutil

import pandas as pd
import pytest
import yaml

from envs.render import render
from startover.plan import code, data
from startover.plan.experiments import EXPERIMENTS
from startover.plan.project import Project
from startover.plan.step import OUTPUTS, lineage
from startover.stages import choose
from tests.workspace import ROOT, TINY, Workspace

CONFIG = yaml.safe_load((ROOT / "config.yaml").read_text()) | TINY
LAST = {"features", "predict", "collect", "evaluate"}
FROM_CHOICE = LAST | {"choose", "retrain", "collect_rounds"}
FROM_SCORES = FROM_CHOICE | {"score", "select", "round", "validate"}


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path).populate()


def plan(project=None, **changes):
    project = project or Project(CONFIG | changes, "cache")
    return lineage(*project.finals("tiny", "simgcd_sel"))


def new_stages(before, after):
    return {step.stage for step in after if step.folder not in {old.folder for old in before}}


def dataset(**changes):
    return {"datasets": {"tiny": TINY["datasets"]["tiny"] | changes}}


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        ({"device": "auto"}, set()),
        ({"bank_dir": "elsewhere"}, {"bank"}),
        ({"retrain_epochs": 9}, LAST | {"retrain"}),
        ({"rounds": 1}, FROM_CHOICE),
        ({"round_epochs": 9}, FROM_SCORES),
        ({"round_loss": "ce"}, FROM_SCORES),
        ({"strategy": "random"}, LAST | {"sample", "retrain", "collect_rounds"}),
        (dataset(classes="auto"), FROM_SCORES | {"baseline", "count"}),
        (dataset(neighbours=3), FROM_SCORES),
        ({"baseline_epochs": 9}, FROM_SCORES | {"baseline"}),
        ({"block_lr": 0.5}, FROM_SCORES | {"baseline"}),
        (dataset(classes=6), FROM_SCORES | {"baseline"}),
        (dataset(entropy_weight=2), FROM_SCORES | {"baseline"}),
        ({"views": "live"}, FROM_SCORES | {"baseline"}),
        ({"views": 4}, FROM_SCORES | {"baseline", "bank"}),
        (dataset(flip=False), FROM_SCORES | {"baseline", "bank"}),
        ({"image_size": 48}, FROM_SCORES | {"baseline", "bank", "backbone"}),
        ({"backbone": "other"}, FROM_SCORES | {"baseline", "bank", "backbone"}),
    ],
)
def test_a_setting_decides_the_steps_that_depend_on_it(changes, stages):
    assert new_stages(plan(), plan(**changes)) == stages


@pytest.mark.parametrize(
    ("module", "line", "stages"),
    [
        ("selection/scores.py", "# a comment", set()),
        ("evaluation/accuracy.py", "X = 1", FROM_SCORES | {"baseline"}),
        ("stages/validate.py", "X = 1", FROM_CHOICE | {"validate"}),
        ("selection/scores.py", "X = 1", FROM_SCORES),
        ("training/losses.py", "X = 1", FROM_SCORES | {"baseline"}),
        ("backbone/fill.py", "X = 1", {"bank"}),
    ],
)
def test_code_decides_the_steps_that_use_it(work, monkeypatch, module, line, stages):
    before = plan()
    shutil.copytree(ROOT / "src/startover", work.folder / "startover")
    with (work.folder / "startover" / module).open("a") as file:
        file.write(f"{line}\n")
    monkeypatch.setattr(code, "SOURCE", work.folder)
    try:
        code.code_digest.cache_clear()
        code._parse.cache_clear()
        assert new_stages(before, plan()) == stages
    finally:
        code.code_digest.cache_clear()
        code._parse.cache_clear()


GROUPED = {"group", "collect", "evaluate"}


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        ({"block_lr": 0.5, "gamma": 0.2, "rounds": 5, "baseline_epochs": 9}, set()),
        (dataset(processes=2, neighbours=3, entropy_weight=1), set()),
        ({"discover_rounds": 0}, {"collect", "evaluate"}),
        ({"discover_rounds": 2}, GROUPED | {"adapt"}),
        (dataset(classes=6), GROUPED | {"adapt"}),
        (dataset(classes="auto"), GROUPED | {"adapt", "features", "count"}),
        ({"views": 4}, GROUPED | {"adapt", "features", "bank"}),
    ],
)
def test_a_setting_decides_the_steps_of_discover_that_depend_on_it(changes, stages):
    before, after = (
        lineage(*Project(CONFIG | each, "cache").finals("tiny", "discover"))
        for each in ({}, changes)
    )
    assert new_stages(before, after) == stages


def test_only_the_evaluation_and_the_report_depend_on_the_hidden_labels(work):
    before = plan()
    project = Project(CONFIG | dataset(baselines={"own": work.write_baseline()}), "cache")
    tables = [project.published("_paper", f"{name}.md") for name in EXPERIMENTS]
    tables += [
        project.published("tiny", f"simgcd/{name}") for name in ("report.html", "model.safetensors")
    ]
    steps = [file.step for shown in tables for file in shown.values()]
    steps = lineage(*steps, *project.finals("tiny", "own_sel"), *project.finals("tiny", "discover"))
    assert {step.stage for step in steps} == set(OUTPUTS) - {"download"}
    readers = {s.stage for s in steps if any(f.step.stage == "truth" for f in s.needs())}
    assert readers == {"evaluate", "report"}
    assert {s.stage for s in steps if any(f.step.stage in readers for f in s.needs())} == {
        "tabulate"
    }
    work.write_rows(work.rows().assign(truth="x"))
    assert new_stages(before, plan()) == {"truth", "evaluate"}


def test_a_cluster_job_gets_the_plan_of_the_run_whatever_was_edited_since(work):
    project = Project(CONFIG, "cache")
    before = [step.arguments() for step in plan(project)]
    work.write_rows(work.rows()[1:])
    assert [step.arguments() for step in plan(Project.thaw(project.freeze()))] == before


def test_a_large_bank_is_split_into_jobs_and_training_does_not_care(monkeypatch):
    before = plan()
    monkeypatch.setattr(data, "VIEWS_PER_BANK_JOB", 70)
    after = plan()
    assert [step.settings["part"] for step in after if step.stage == "bank"] == [0, 1, 2]
    assert new_stages(before, after) == {"bank"}


@pytest.mark.parametrize(("accuracies", "best"), [([5, 9, 9, 2], 2), ([None] * 4, 1)])
def test_the_best_round_is_chosen_and_the_earliest_on_ties(tmp_path, accuracies, best):
    tables, summaries = ([tmp_path / f"{n}.{kind}" for n in range(4)] for kind in ("pq", "json"))
    for number, accuracy in enumerate(accuracies):
        pd.DataFrame({"id": [f"from round {number + 1}"]}).to_parquet(tables[number])
        summaries[number].write_text(json.dumps({"accuracy": accuracy, "startover_format": 1}))
    choose.run(out=tmp_path, selections=tables, summaries=summaries, validations=summaries)
    selected = pd.read_parquet(tmp_path / "selected.parquet").to_dict("records")
    assert selected == [{"id": f"from round {best}", "round": best}]


@pytest.mark.parametrize("extra", ["cpu", "gpu"])
def test_the_conda_files_follow_pyproject_and_hold_one_faiss(extra):
    text = (ROOT / "envs" / f"{extra}.yaml").read_text()
    assert text == render(extra), "run `make envs`"
    assert text.count("faiss") == text.count(f"faiss-{extra}") == 1


@pytest.mark.parametrize("method", ["simgcd_sel", "discover"])
def test_the_largest_plan_fits_on_a_command_line(method):
    most = {"seeds": list(range(100)), "rounds": 20, "discover_rounds": 20}
    for step in Project(CONFIG | most, "cache").finals("tiny", method):
        assert max(map(len, step.arguments())) < 2**17  # Linux's limits
        assert sum(map(len, step.arguments())) < 2**21
