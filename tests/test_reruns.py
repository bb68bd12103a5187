"""Each setting and each piece of code decides exactly the steps that depend on it."""

import json
import re
import shutil

import pytest

from tests.workspace import JOB, ROOT, TINY, Workspace

SHOWN = {"collect", "evaluate", "publish"}
SELECTIONS = {"collect_rounds", "evaluate_selection"}
LAST = SHOWN | SELECTIONS | {"retrain", "features", "predict", "pack"}
FROM_CHOICE = LAST | {"choose"}
FROM_SCORES = FROM_CHOICE | {"score", "select", "round", "validate"}
TRAINING = FROM_SCORES | {"baseline"}
NEW_BANK = TRAINING | {"bank", "pretrained"}
GROUPED = SHOWN | {"group", "adapt", "conclude"}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    """Without Snakemake's own records, so that only ours can notice a change."""
    work = Workspace(tmp_path_factory.mktemp("reruns")).populate()
    work.configure(discover_rounds=1)
    work.make()
    work.make("discover")
    shutil.rmtree(work.folder / ".snakemake/metadata")
    return work


@pytest.fixture
def work(done):
    """For dry runs, which must disturb nothing."""
    yield done
    done.root = ROOT
    done.configure(discover_rounds=1)


def dataset(**changes):
    return {"datasets": {"tiny": TINY["datasets"]["tiny"] | changes}}


def planned(work, method="simgcd_sel"):
    return set(work.make(method, "--dry-run"))


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        ({"retrain_epochs": 9}, LAST),
        ({"rounds": 1}, FROM_CHOICE),
        ({"round_epochs": 9}, FROM_SCORES),
        ({"round_loss": "ce"}, FROM_SCORES),
        ({"strategy": "random"}, FROM_CHOICE),
        ({"strategy": "unconstrained"}, FROM_SCORES),
        (dataset(neighbours=3), FROM_SCORES),
        (dataset(classes="auto"), TRAINING | {"count"}),
        ({"baseline_epochs": 9}, TRAINING),
        ({"block_lr": 0.5}, TRAINING),
        ({"window_gb": 1}, TRAINING),
        ({"precision": "bfloat16"}, TRAINING),
        (dataset(classes=6), TRAINING),
        (dataset(entropy_weight=1), TRAINING),
        ({"views": "live"}, TRAINING - {"features"} | {"features_job", "pretrained_job"}),
        ({"views": 4}, TRAINING | {"bank"}),
        (dataset(flip=False), TRAINING | {"bank", "pretrained"}),
        ({"image_size": 48}, TRAINING | {"bank", "backbone", "pretrained"}),
        ({"device": "auto", "bank_dir": "elsewhere", "max_job_minutes": 60}, set()),
    ],
)
def test_a_setting_decides_the_steps_that_depend_on_it(work, changes, stages):
    work.configure(**changes, discover_rounds=1)
    assert planned(work) == stages


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        (
            {"block_lr": 0.5, "gamma": 0.2, "rounds": 5} | dataset(processes=2, neighbours=3),
            {"publish"},
        ),
        ({"discover_rounds": 0}, SHOWN | {"conclude"}),
        ({"discover_rounds": 2}, SHOWN | {"adapt", "conclude"}),
        (dataset(classes=6), GROUPED),
        ({"views": 4}, GROUPED | {"pretrained", "bank"}),
    ],
)
def test_a_setting_decides_the_steps_of_discover_that_depend_on_it(work, changes, stages):
    work.configure(**{"discover_rounds": 1} | changes)
    assert planned(work, "discover") == stages


@pytest.mark.parametrize(
    ("module", "old", "new", "stages"),
    [
        ("io/images.py", "changed while the", "was edited while the", set()),
        ("io/tables.py", "utf-8-sig", "utf-16", SELECTIONS | {"evaluate", "publish"}),
        ("io/tables.py", "return features[", "return -features[", FROM_SCORES),
        ("evaluation/accuracy.py", "100 * float(hits", "99 * float(hits", {"evaluate", "publish"}),
        ("stages/validate.py", "100 *", "99 *", FROM_CHOICE | {"validate"}),
        ("training/losses.py", "-1e9", "-1e8", TRAINING),
        ("bank/shards.py", "BANK_VERSION = 2", "BANK_VERSION = 3", NEW_BANK),
        ("io/images.py", "0.875", "0.95", NEW_BANK),
        (
            "../../workflow/rules/selection.smk",
            "wildcards, PRETRAINED",
            "wildcards, AVERAGED",
            FROM_SCORES,
        ),
    ],
)
def test_code_decides_the_steps_that_use_it(work, tmp_path, module, old, new, stages):
    work.own_code(tmp_path)
    work.edit(f"src/startover/{module}", old, new)
    assert planned(work) == stages


def test_dry_runs_have_disturbed_nothing(work):
    assert planned(work) == planned(work, "discover") == set()


@pytest.mark.parametrize("rounds", [0, 1])
def test_discovers_model_is_made_once_and_leaves_the_predictions_current(done, tmp_path, rounds):
    work = done.copy(tmp_path / "work")
    work.configure(discover_rounds=rounds)
    work.make("discover")
    files = ["discover/model.safetensors", "discover/seed-0/block.safetensors"]
    assert set(work.jobs(files[0]) + work.jobs(files[1])) == {"conclude_block", "pack", "publish"}
    assert not work.jobs(files[0], "--dry-run") + work.make("discover", "--dry-run")


ON_REQUEST = ("report.html", "model.safetensors", "embeddings.parquet")


def test_only_the_evaluation_and_the_report_read_the_hidden_labels(done, tmp_path):
    work = done.fresh(tmp_path / "all")
    work.configure(**dataset(baselines={"own": work.write_baseline()}))
    targets = [f"table{n}" for n in range(1, 8)] + [
        "figure2",
        "results/tiny/own_sel/scores.parquet",
    ]
    targets += ["results/tiny/gcd_sel/selection_truth.parquet"]
    targets += ["results/tiny/discover/seed-0/report_card.parquet"]
    targets += [f"results/tiny/discover/{name}" for name in ON_REQUEST]
    said = work.attempt("tiny/kmeans/features.parquet", "--dry-run", more=targets).stdout
    inputs = re.findall(rf"{JOB}\n +input: (.*)", said)
    stages = {path.stem for path in (ROOT / "src/startover/stages").glob("[a-z]*.py")}
    absent = {"backbone", "download", "clean", "number", "embeddings"}
    absent |= {"publish", "compare", "classify", "mix"}
    assert stages - {rule for rule, _ in inputs} == absent
    judging = {rule for rule, files in inputs if "truth.parquet" in files}
    assert judging == {"evaluate", "evaluate_selection", "report"}
    readers = {rule for rule, files in inputs if re.search(r"acc\.json|report\.html", files)}
    assert readers == {"tabulate"}


def test_a_hidden_label_retrains_nothing(work):
    rows = work.rows()
    work.write_rows(rows.assign(truth="x"))
    stages = planned(work)
    work.write_rows(rows)
    assert stages == SHOWN | SELECTIONS | {"manifest"}


def test_only_a_large_datasets_short_steps_go_to_the_queue(done, tmp_path):
    work = done.fresh(tmp_path / "large")
    (work.photos / "long.csv").write_text((work.photos / "list.csv").read_text() + "\n" * 20_000)
    long = TINY["datasets"]["tiny"] | {"path": "my photos/long.csv", "views": 1024}
    work.configure(
        datasets=TINY["datasets"] | {"long": long}, baseline_epochs=100_000, max_job_minutes=60
    )
    more = ["results/long/simgcd_sel/acc.json"]
    said = work.attempt("tiny/simgcd_sel/acc.json", "--dry-run", more=more).stdout
    queued = set(
        re.findall(r"^rule (\w+)_job:\n(?:.*\n)*? +output: results/(\w+)", said, re.MULTILINE)
    )
    long_steps = "images", "pretrained", "features", "predict", "validate"
    assert queued == {(step, "long") for step in long_steps}
    assert max(map(int, re.findall(r"runtime=(\d+)", said))) == 60
    assert "/other-1/ready" in said


def test_the_manuals_new_method_runs_and_its_setting_reaches_the_accuracy(done, tmp_path):
    work = done.copy(tmp_path / "work")
    work.own_code(tmp_path / "code")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/new-method.md").read_text(), re.S)
    setting, module, rule, include = blocks
    work.edit("src/startover/runs/settings.py", "    gamma:", f"    {setting}    gamma:")
    (work.root / "src/startover/stages/hierarchical.py").write_text(module)
    (work.root / "workflow/rules/hierarchical.smk").write_text(rule)
    work.edit(
        "Snakefile",
        'include: "workflow/rules/results',
        f'{include}include: "workflow/rules/results',
    )
    assert set(work.make("hierarchical")) == SHOWN | {"manifest", "hierarchical"}
    assert work.accuracy("hierarchical")["all"] > 60
    assert work.accuracy("hierarchical")["settings"]["linkage"] == "ward"
    assert set(work.make("hierarchical", "--config", "linkage=Single")) == SHOWN | {"hierarchical"}
    assert json.dumps(work.accuracy("hierarchical")).count('"linkage": "single"') == 1
