"""The other methods, the experiments, and a user's own baseline."""

import json
import re
from collections import Counter
from dataclasses import replace

import pandas as pd
import pytest

from startover.backbone.spec import Traits
from startover.datasets.survey import published_survey
from startover.evaluation import published
from startover.evaluation.comparison import compare
from startover.runs.experiments import EXPERIMENTS, datasets_of
from startover.runs.facts import Facts
from startover.runs.settings import check_settings
from startover.stages import tabulate
from tests.workspace import JOB, TINY, Workspace, assert_documented, assert_timm_gives_the_features

ACCURACY = {"all": 1.0, "old": 2.0, "new": 3.0}
RESULT = ACCURACY | {"std": ACCURACY, "seeds": [0], "settings": {"classes": 9}, "subset": None}
RESULT |= {"seconds": 1.0, "images": 2, "neighbours": 3, "device": "CPU"}


def benchmark(name, **changes):
    return Facts(name, check_settings(changes), published_survey(name, ""), Traits(197, 768))


def rows_and_results(name, datasets):
    rows, results = [], []
    for facts in datasets:
        for label, _, changes in EXPERIMENTS[name].rows(facts):
            row = {"dataset": facts.name, "row": label, "layout": facts.layout}
            rows.append(row | {"benchmark": facts.benchmark, "varies": list(changes)})
            names = [*published.SETTINGS, "neighbours", "entropy_weight", "processes", "classes"]
            results.append(RESULT | {"settings": {key: getattr(facts, key) for key in names}})
    return rows, results


def table(name, datasets):
    return compare(name, *rows_and_results(name, datasets), [facts.layout for facts in datasets])


@pytest.mark.parametrize("name", published.FIGURES)
def test_under_the_defaults_every_published_figure_stands_beside_our_row(name):
    found = table(name, [benchmark(each) for each in datasets_of(name, check_settings({}))])
    assert set(found["source"]) <= {"ours", "quoted"}
    figures = sum(map(len, published.FIGURES[name].values()))
    assert found.filter(like="published").notna().any(axis=1).sum() == figures


@pytest.mark.parametrize(
    "changes", [{"block_lr": 0.01}, {"baseline_epochs": 9}, {"gamma": 0.5}, None]
)
def test_other_settings_or_a_subset_are_not_compared_with_the_paper(changes):
    data = benchmark("cub", **changes or {})
    if not changes:
        data = replace(data, survey=replace(data.survey, shortfall="some"))
    rows = table("table1", [data]).query("row == 'simgcd_sel'").set_index("source")
    assert rows["published_all"].dropna().to_dict() == {"paper": 65.1}


def test_the_markdown_marks_what_the_paper_only_quotes(tmp_path):
    rows, results = rows_and_results("table1", [benchmark("cub")])
    (tmp_path / "acc.json").write_text(json.dumps(results[0] | {"dataset": "cub"}))
    look = {"table": "table1", "title": "Table 1", "sweep": False}
    tabulate.run(out=tmp_path, results=[tmp_path / "acc.json"] * 7, rows=rows, **look)
    text = (tmp_path / "table1.md").read_text()
    assert (
        "| simgcd_sel | 1.0 ± 1.0 | 2.0 ± 2.0 | 3.0 ± 3.0 | 1 | 200 | 65.1 / 66.2 / 64.5 |" in text
    )
    assert "| DCCL (quoted by the paper) | 63.5 / 60.8 / 64.9 |" in text


@pytest.mark.slow
def test_the_experiments_share_all_that_they_have_in_common(tmp_path):
    work = Workspace(tmp_path).populate()
    result = work.attempt("tiny/count.json", "--dry-run", more=list(EXPERIMENTS))
    stages = Counter(re.findall(JOB, result.stdout))
    assert stages["bank"] == 2
    assert stages["baseline"] == 5  # GCD; SimGCD, its two controls, and with an estimated count
    # Ours and GCD's; unconstrained; four K; two losses; an estimated count; five gammas.
    assert stages["round"] == TINY["rounds"] * (2 + 1 + 4 + 2 + 1 + 5)


def test_the_tables_cover_the_datasets_that_the_user_added():
    assert datasets_of("table3", check_settings(TINY)) == ["tiny"]
    assert datasets_of("table3", check_settings({"paper_datasets": "cub, pets"})) == ["cub", "pets"]


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("paper")).populate()
    tiny = TINY["datasets"]["tiny"] | {"baselines": {"own": work.write_baseline()}}
    work.configure(datasets={"tiny": tiny}, rounds=1, retrain_epochs=1, baseline_epochs=12)
    targets = ["table1", "table3", "table7", "figure2", "results/tiny/own_sel/pseudo_labelled.csv"]
    targets += [f"results/tiny/{name}/acc.json" for name in ("own", "kmeans", "gcd_all", "gcd_sel")]
    files = "seed-0/round-1/scores.parquet", "strategy-random/selected.parquet"
    targets += [f"results/tiny/simgcd_sel/gamma-auto/{file}" for file in files]
    result = work.attempt("tiny/counts.parquet", more=targets)
    assert result.returncode == 0, result.stdout
    assert "Nothing to be done" in work.attempt("tiny/counts.parquet", more=targets).stdout
    return work


def shown(work, name):
    return pd.read_csv(work.folder / f"results/_paper/{name}.csv", index_col="row")


def test_a_table_shows_the_methods_own_results_in_three_forms(done):
    first = shown(done, "table1")
    assert len(first) == 7
    for method in "kmeans", "gcd_all", "gcd_sel":
        assert first["all"][method] == pytest.approx(done.accuracy(method)["all"], abs=1e-3)
    assert first["all"]["kmeans"] > 70 < first["all"]["gcd"]
    assert (
        f"| gcd | {first['all']['gcd']:.1f} |"
        in (done.folder / "results/_paper/table1.md").read_text()
    )
    assert (done.folder / "results/_paper/table1.png").read_bytes().startswith(b"\x89PNG")
    assert shown(done, "table7")["seconds"]["search"] > 0
    assert_documented(done)


def test_the_strategies_select_what_they_say(done):
    baseline = done.table("predictions", "simgcd/seed-0")
    scores = done.table("scores", "simgcd_sel/gamma-auto/seed-0/round-1")
    counts = shown(done, "table3")["selected"]
    assert counts["unconstrained"] == len(scores.query("cluster >= 2 and cluster == corrected"))
    assert 0 < counts["random"] == counts["neighbours"] < counts["unconstrained"]
    assert shown(done, "table1")["selected"]["simgcd_all"] == (baseline["cluster"] >= 2).sum()
    drawn = done.table("selected", "simgcd_sel/gamma-auto/strategy-random")
    assert len(drawn.merge(baseline, on=["id", "cluster"])) == len(drawn)


@pytest.mark.parametrize("method", ["gcd_all", "gcd_sel"])
def test_gcd_holds_the_selected_images_fixed(done, method):
    selected = done.table("selected", method)
    assert len(selected.merge(done.predictions(method), on=["id", "cluster"])) == len(selected) > 0


def test_gcds_model_loads_in_timm_as_the_trained_one(done):
    assert_timm_gives_the_features(done, "gcd/seed-0")


def test_the_best_rounds_retraining_is_not_done_twice(done):
    logs = [path.read_text() for path in done.folder.glob("results/tiny/**/logs/retrain.log")]
    assert sum("which is copied" in log for log in logs) == 1
    assert shown(done, "figure2")["all"].nunique() == 1
    # A link would pass its time on, and make the original's features look outdated.
    models = done.folder.glob("results/tiny/**/seed-0/block.safetensors")
    assert {model.stat().st_nlink for model in models} == {1}


def test_an_own_baseline_is_scored_selected_and_exported(done):
    export = pd.read_csv(
        done.folder / "results/tiny/own_sel/pseudo_labelled.csv", dtype={"label": str}
    )
    given = pd.read_csv(done.folder / "own.csv").rename(columns={"cluster": "given"})
    pseudo = export.query("pseudo").merge(given).merge(done.table("truth", "."))
    assert len(export) - len(pseudo) == 14
    assert len(pseudo[["cluster", "given"]].drop_duplicates()) == pseudo["given"].nunique() == 3
    # The planted mistakes are left out.
    assert done.accuracy("own")["all"] < 90
    assert len(pseudo[["cluster", "truth"]].drop_duplicates()) == 3


def test_an_estimated_count_reaches_every_stage(done):
    done.configure(
        datasets={"tiny": TINY["datasets"]["tiny"] | {"classes": "auto"}},
        baseline_epochs=2,
        rounds=1,
    )
    jobs = done.make("simgcd_sel")
    assert jobs["count"] == jobs["bank"] == 0
    count = json.loads((done.folder / "results/tiny/count.json").read_text())
    settings = done.accuracy()["settings"]
    assert (settings["classes"], settings["neighbours"]) == (count["classes"], count["neighbours"])
    assert done.prototypes("baseline") == done.prototypes("retrain") == count["classes"]
