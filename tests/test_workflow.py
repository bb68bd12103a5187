"""The whole method through Snakemake: its results, and what re-runs."""

import json
import os
import shutil
import subprocess
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import timm
from pandas.testing import assert_frame_equal
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import startover
from startover.cli.summary import summarise
from tests import naive
from tests.workspace import ROOT, Workspace, assert_documented, assert_timm_gives_the_features

GATHERING = ["collect", "collect_rounds", "evaluate", "evaluate_selection", "publish"]
AFTER_ROUNDS = dict.fromkeys(["choose", "retrain", "features", "predict", "pack", *GATHERING], 1)
ROUND = "simgcd_sel/gamma-{}/seed-0/round-{}"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("workflow") / "it's here").populate()
    workspace.make()
    return workspace


@pytest.fixture
def work(done):
    """The finished workspace, which is put back after the test."""
    backup = done.copy(done.folder.with_name("backup"))
    yield done
    shutil.rmtree(done.folder)
    backup.folder.rename(done.folder)


def test_the_outputs_have_the_promised_names_and_content(done):
    manifest, predictions = done.table("manifest", "."), done.table("predictions")
    assert manifest["split"].value_counts().to_dict() == {"unlabelled": 53, "labelled": 14}
    assert (manifest["label"].isna() == (manifest["split"] == "unlabelled")).all()
    assert list(predictions) == ["seed", "id", "path", "cluster", "label", "confidence"]
    assert predictions["path"].tolist() == manifest["path"].tolist()
    assert all(map(os.path.exists, manifest["path"]))
    known = manifest["label"].notna()
    assert predictions["label"][known].equals(manifest["label"][known])
    assert (predictions["label"].isna() == (predictions["cluster"] >= 2)).all()
    assert predictions["confidence"].between(0.2, 1).all()
    assert list(done.table("selected")) == ["seed", "id", "cluster", "score", "round", "path"]
    epochs = done.table("losses").groupby("stage").size().to_dict()
    assert epochs == {"baseline": 20, "round": 4, "retrain": 3}
    features = pq.read_schema(done.step("features") / "features.parquet")
    assert pa.types.is_fixed_size_list(features.field("feature").type)
    assert f"All {done.accuracy()['all']:.1f}%" in summarise(
        done.folder / "results/tiny/simgcd_sel"
    )


def test_every_table_and_column_is_documented(done):
    assert_documented(done)


def test_each_rounds_scores_and_selection_equal_the_formulas(done):
    clusters = pd.read_parquet(done.step("predict") / "predictions.parquet")["cluster"].tolist()
    ids, new = done.table("manifest", ".")["id"], [2, 3, 4]
    pretrained = done.folder / "results/tiny/pretrained"
    for number, source in enumerate([pretrained, done.step("round", 1)], 1):
        features = pd.read_parquet(source / "features.parquet")["feature"].tolist()
        corrected, score, support = naive.scores(naive.neighbours(features, 6), clusters)
        scores = pd.read_parquet(done.step("score", number) / "scores.parquet")
        assert scores["corrected"].tolist() == corrected
        assert scores["score"].tolist() == pytest.approx(score)
        counts = naive.agreement(clusters, corrected, new)
        if number == 1:
            gamma, omega = naive.automatic(counts, cap=7)
        else:
            omega = naive.omega(counts, Fraction(gamma), cap=7)
        rows = naive.select(clusters, score, support, new, max(1, omega))
        assert rows
        assert (
            done.table("selections").query("round == @number")["id"].tolist() == ids[rows].tolist()
        )


def test_the_accuracy_equals_a_search_over_all_matchings(done):
    hidden = done.rows().query("label == ''").set_index("path")["truth"]
    clusters = done.table("predictions").set_index("id")["cluster"][hidden.index]
    found = tuple(done.accuracy()[group] for group in ("all", "old", "new"))
    expected = naive.accuracies(clusters.tolist(), hidden.tolist(), {"007", "{six}"})
    assert any(found == pytest.approx(each) for each in expected)


@pytest.mark.parametrize("run", ["simgcd/seed-0", "simgcd_sel/gamma-auto/seed-0"])
def test_a_seeds_model_loads_in_timm_as_the_trained_one(done, run):
    assert_timm_gives_the_features(done, run)


def test_no_trained_file_passes_for_the_untrained_backbone(done):
    paths = done.table("manifest", ".")["path"].tolist()
    same = {
        "backbone": "vit_small_patch16_224.dino",
        "image_size": 32,
        "views": 1,
        "framing": "centre",
    }
    for step, name, more in (
        ("retrain", "model", {}),
        ("retrain", "block", same),
        ("round", "model", same),
    ):
        file, table = done.step(step) / f"{name}.safetensors", done.step(step) / "features.parquet"
        found = startover.embed(paths, weights=file, device="cpu", **more)
        expected = np.stack(pd.read_parquet(table)["feature"])
        assert np.linalg.norm(found - expected, axis=1).max() < (0.01 if more else 1e-4)
        if more:
            with pytest.raises(RuntimeError, match="Missing key"):
                timm.create_model(same["backbone"], img_size=32, checkpoint_path=file)


def test_the_selected_images_are_judged_round_by_round(done):
    judged, truth = done.table("selection_truth"), done.rows().set_index("path")["truth"]
    assert_frame_equal(judged[list(done.table("selections"))], done.table("selections"))
    assert judged["truth"].tolist() == truth[judged["id"]].tolist()
    for _, cluster in judged.groupby(["round", "cluster"]):
        assert cluster["right"].sum() == cluster["truth"].value_counts().max()
    shares = 100 * judged.groupby("round")["right"].mean()
    assert list(shares) == pytest.approx([each["purity"] for each in done.accuracy()["rounds"]])


def test_tensorboard_reads_a_trainings_losses(done):
    events = EventAccumulator(str(done.step("baseline") / "logs")).Reload().Scalars("loss")
    losses = done.table("losses").query("stage == 'baseline'")
    assert [event.step for event in events] == losses["epoch"].tolist()
    assert [event.value for event in events] == pytest.approx(losses["loss"].tolist())


def test_the_retraining_has_the_selected_images_as_labelled(done):
    labelled = 14 + len(done.table("selected"))
    assert f"67 images, {labelled} with a label" in done.log("retrain")


def test_gamma_reruns_selection_onwards_and_going_back_trains_nothing(work):
    assert work.make() == {}
    first = work.accuracy()
    jobs = work.make("simgcd_sel", "--config", "gamma=1")
    assert jobs == {"select": 2, "round": 2, "validate": 2, "score": 2} | AFTER_ROUNDS
    assert work.accuracy("simgcd_sel/gamma-auto") == first
    assert work.accuracy("simgcd_sel/gamma-1") == work.accuracy()
    assert work.accuracy()["settings"]["gamma"] == 1
    assert work.accuracy()["rounds"][0]["omega"] > first["rounds"][0]["omega"]

    # Neither Snakemake's records nor the files' times are needed to notice the way back.
    shutil.rmtree(work.folder / ".snakemake")
    assert work.make() == {"publish": 1}
    assert work.accuracy() == first
    assert work.table("rounds")["omega"][0] == first["rounds"][0]["omega"]
    assert work.make() == {}


def test_deleting_a_rounds_output_reruns_from_that_round(work):
    before = work.predictions()
    (work.step("round", 2) / "model.safetensors").unlink()
    assert work.make() == {"round": 1, "validate": 1} | AFTER_ROUNDS
    assert_frame_equal(work.predictions(), before, check_exact=True)
    shutil.rmtree(work.step("round", 1))
    jobs = work.make("simgcd_sel", "--dry-run")
    assert jobs == {"round": 2, "validate": 2, "score": 2, "select": 2} | AFTER_ROUNDS


def test_a_deleted_shard_is_made_again_only_when_a_step_needs_it(work):
    shard, before = next(work.folder.glob("results/_banks/*/*.safetensors")), work.predictions()
    shard.rename(aside := work.folder / "aside")
    assert work.make() == {}
    longer = "simgcd_sel", "--dry-run", "--config", "retrain_epochs=1"
    assert {"bank", "retrain"} <= set(work.make(*longer))
    aside.rename(shard)
    assert set(work.make(*longer)) == set(AFTER_ROUNDS) - {"choose"}
    assert_frame_equal(work.predictions(), before, check_exact=True)


def test_a_table_is_a_target_that_computes_only_what_it_needs(done, tmp_path):
    empty = done.fresh(tmp_path / "empty")
    first = {"images", "labels", "bank", "features", "baseline", "predict", "publish"}
    rounds = first | {"pretrained", "score", "select", "round"}
    needs = {
        "simgcd/seed-0/model.safetensors": first - {"features", "predict"} | {"pack"},
        "simgcd/features.parquet": first - {"predict"} | {"collect_features"},
        f"{ROUND.format(0.5, 1)}/scores.parquet": first | {"pretrained", "score"},
        f"{ROUND.format('auto', 2)}/validation.json": rounds | {"validate"},
        "simgcd_sel/scores.parquet": rounds | {"manifest", "collect_scores"},
        "simgcd_sel/gamma-1/selected.parquet": rounds
        | {"validate", "choose", "collect_rounds", "manifest"},
    }
    for target, stages in needs.items():
        assert set(empty.jobs(target, "--dry-run")) == stages, target
        assert "Forced" not in empty.said


def test_the_scores_and_features_of_all_seeds_and_rounds_are_one_table_each(work):
    assert work.jobs("simgcd_sel/scores.parquet") == {"collect_scores": 1, "publish": 1}
    scores, second = work.table("scores"), work.table("scores", ROUND.format("auto", 2))
    assert list(scores)[:4] == ["seed", "round", "id", "path"]
    assert_frame_equal(scores.query("round == 2")[list(second)].reset_index(drop=True), second)
    assert all(map(os.path.exists, scores["path"]))
    assert work.jobs("simgcd/features.parquet") == {"collect_features": 1, "publish": 1}
    features = work.table("features", "simgcd")
    assert_frame_equal(features.drop(columns="seed"), work.table("features", "simgcd/seed-0"))
    assert_documented(work)

    # The fixed paths never show two gammas at once.
    work.jobs("simgcd_sel/scores.parquet", "--config", "gamma=1")
    assert not (work.folder / "results/tiny/simgcd_sel/acc.json").exists()
    assert work.make() == {"publish": 1}
    assert_frame_equal(work.table("scores"), scores)


def test_snakemakes_own_options_work(work):
    def planned(*options):
        return work.make("simgcd_sel", "--dry-run", *options)

    assert planned("-R", "choose") == AFTER_ROUNDS
    assert planned("--forcerun", f"results/tiny/{ROUND.format('auto', 2)}/scores.parquet") == (
        dict.fromkeys(["score", "select", "round", "validate"], 1) | AFTER_ROUNDS | {"publish": 2}
    )
    omitted = planned("--config", "gamma=0.5", "--omit-from", "retrain")
    assert {"select", "choose"} <= set(omitted)
    assert not {"baseline", "retrain", "evaluate"} & set(omitted)
    assert planned("--config", "retrain_epochs=1")["retrain"] == 1
    planned("--dag")
    assert 'label = "select' in work.said
    work.make("simgcd_sel", "--summary")
    rows = [line.split("\t") for line in work.said.splitlines() if line.startswith("results/")]
    assert len(rows) > 30
    assert {tuple(row[-2:]) for row in rows} == {("ok", "no update")}
    assert work.make() == {}


def test_a_moved_project_trains_nothing_and_shows_the_new_paths(done, tmp_path):
    moved = done.copy(tmp_path / "moved")
    assert moved.make() == dict.fromkeys(["manifest", *GATHERING], 1)
    assert moved.table("predictions")["path"].str.startswith(str(moved.photos)).all()


def test_one_seed_gives_the_same_predictions_twice(done, tmp_path):
    """The second run also has its settings edited under it, which must change nothing."""
    again = done.fresh(tmp_path / "again")
    command = again.command("tiny/simgcd_sel/acc.json")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        assert any(line.startswith("localrule") for line in run.stderr)
        again.configure(gamma=1, block_lr=0.1, retrain_epochs=1, views=2)
        output = run.stderr.read()
    assert run.returncode == 0, output
    assert_frame_equal(again.predictions(), done.predictions(), check_exact=True)
    assert again.accuracy() == done.accuracy()


def test_scrambled_hidden_labels_change_the_accuracy_and_no_prediction(done, tmp_path):
    scrambled = done.fresh(tmp_path / "scrambled")
    rows = scrambled.rows()
    scrambled.write_rows(rows.assign(truth=np.random.default_rng(0).permutation(rows["truth"])))
    scrambled.make()
    assert_frame_equal(scrambled.predictions(), done.predictions(), check_exact=True)
    selections = (each.table("selections").drop(columns="path") for each in (scrambled, done))
    assert_frame_equal(*selections, check_exact=True)
    assert scrambled.accuracy()["all"] != done.accuracy()["all"]


def test_without_hidden_labels_there_are_predictions_and_no_accuracy(work):
    before = work.predictions()
    work.write_rows(work.rows().drop(columns="truth"))
    assert "has no hidden labels" in work.attempt("tiny/simgcd_sel/acc.json").stdout
    assert work.attempt("tiny/simgcd_sel/predictions.parquet").returncode == 0
    assert_frame_equal(work.predictions(), before)
    assert not (work.folder / "results/tiny/simgcd_sel/acc.json").exists()


def test_a_step_runs_by_hand_with_the_command_from_its_log(done, tmp_path):
    step = done.step("select", 1)
    command = (
        done.log("select", 1)
        .splitlines()[0]
        .replace(str(step.relative_to(done.folder)) + " ", f"{tmp_path} ", 1)
    )
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src")}
    options = {"shell": True, "cwd": done.folder, "env": environment, "capture_output": True}
    subprocess.run(command, check=True, **options)
    selection = "selection.parquet"
    assert (tmp_path / selection).read_bytes() == (step / selection).read_bytes()
    subprocess.run(f"{command} --gamma 1", check=True, **options)
    assert json.loads((tmp_path / "selection.json").read_text())["gamma"] == 1
    record = json.loads((tmp_path / "logs/select.json").read_text())
    assert record["peak_memory_mb"] > 10
    stale = subprocess.run(command.replace(record["code"], "0"), **options)
    assert stale.returncode == 1
    assert b"code has changed" in stale.stderr
