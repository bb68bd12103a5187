"""What a person has said holds, and everything that shows a folder agrees."""

import shutil

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import startover
from startover.curation import actions, sheets
from startover.curation.curated import Curated
from startover.curation.following import Following
from startover.curation.result import what_changed
from startover.errors import UserError
from tests.curating import CROW, FISH_CROW, JAY, LABELS, OWL, TERN, Collection, ids

SEEN = ["cluster", "label", "split", "source"]


@pytest.fixture
def birds(tmp_path):
    birds = Collection(tmp_path)
    assert [birds.members(part[0]) for part in (CROW, OWL)] == [{*CROW, *FISH_CROW}, {*OWL}]
    return birds


def test_both_halves_of_a_split_hold_and_a_given_count_follows(birds):
    birds("label", "fish crow", *ids(FISH_CROW))
    for _ in range(2):
        assert [birds.members(part[0]) for part in (CROW, FISH_CROW, OWL)] == [
            {*CROW},
            {*FISH_CROW},
            {*OWL},
        ]
        assert "moved 0 images" in what_changed(birds.retrain())
    assert "classes: 5" in (birds.out / "settings.yaml").read_text()


@pytest.mark.parametrize("classes", [4, "auto"])
@pytest.mark.parametrize("target", ["hawk", "jay"])
def test_moving_images_out_of_a_cluster_never_names_it(tmp_path, classes, target):
    birds = Collection(tmp_path, classes=classes)
    number = birds.cluster(OWL[0])
    birds("label", target, *ids(OWL[:2]))
    for _ in range(2):
        rest = birds.table().loc[ids(OWL[2:])]
        assert set(rest["cluster"]) == {number}
        assert rest["label"].isna().all()
        birds.retrain()


def test_unnamed_clusters_that_were_merged_or_split_stay_so_and_stay_unnamed(birds):
    owls, terns = birds.cluster(OWL[0]), birds.cluster(TERN[0])
    birds("name", owls, f"cluster {terns}")
    birds.retrain()
    assert (birds.members(OWL[0]), birds.cluster(OWL[0])) == ({*OWL, *TERN}, terns)
    birds("split", terns)
    birds.retrain()
    assert [birds.members(part[0]) for part in (OWL, TERN)] == [{*OWL}, {*TERN}]
    assert birds.table().loc[ids(OWL, TERN), "label"].isna().all()
    model = startover.load(birds.out / "model.safetensors").predict(birds.features[OWL])
    assert (set(model["cluster"]), model["label"].count()) == ({birds.cluster(OWL[0])}, 0)


def test_two_clusters_that_were_named_alike_can_be_split_again(birds):
    for part in OWL, TERN:
        birds("name", birds.cluster(part[0]), "other")
    birds.retrain()
    birds("split", "other", "half")
    assert birds.members(OWL[0]) == {*OWL}


def test_a_checked_group_outlasts_a_bad_run_which_says_what_it_moved_and_added(birds):
    birds.save(range(98))
    birds.retrain()
    birds("check", birds.cluster(OWL[0]))
    before = birds.table()
    birds.save(range(100))
    said = what_changed(birds.retrain(scramble=np.random.default_rng(0)))
    after = birds.table()
    moved = before.index[before["cluster"] != after["cluster"][before.index]]
    assert set(after.index[after["change"] == "moved"]) == set(moved)
    assert not set(moved) & set(ids(OWL))
    assert f"moved {len(moved)} images to another group, and added 2" in said


def test_a_class_outlasts_the_move_of_its_only_label(tmp_path):
    birds = Collection(tmp_path, {CROW[0]: "crow", JAY[0]: "jay"})
    before = birds.table().loc[ids(JAY[1:]), ["cluster", "label"]]
    birds("label", "crow", *ids(JAY[0]))
    birds.retrain()
    assert_frame_equal(birds.table().loc[before.index, list(before)], before)


def test_a_later_label_in_the_dataset_wins_but_a_renamed_class_there_does_not(birds):
    birds("label", "jay", *ids(OWL[0], CROW[0]))
    birds.labels = {row: {"crow": "rook"}.get(name, name) for row, name in LABELS.items()}
    birds.labels[OWL[0]] = "rook"
    birds.save(range(100))
    birds.retrain()
    assert list(birds.table().loc[ids(OWL[0], CROW[0]), "label"]) == ["rook", "jay"]


def test_a_wrong_answer_is_suspect_until_it_is_confirmed(birds):
    Curated(birds.out).act(lambda now: actions.answer(now, now.last.images.find("r10"), "jay"))
    birds.retrain()
    assert birds.table().loc["r10", "suspect"]
    birds("label", "jay", "r10")
    birds.retrain()
    assert not birds.table().loc["r10", "suspect"]


def test_an_answer_can_take_its_cluster_along_and_undo_takes_all_back(tmp_path):
    birds = Collection(tmp_path, LABELS | dict.fromkeys(OWL[:3], "owl"))
    last = (curated := Curated(birds.out)).result.last()
    last.table.loc[last.table["id"].isin(ids(OWL[10:])), ["cluster", "label"]] = 9, None
    curated.result.keep(last._replace(unused=10))
    before = birds.table()
    curated.act(lambda now: actions.answer(now, now.last.images.find(f"r{OWL[15]}"), "owl"))
    now = curated.look()
    following = Following(now.last, curated.result.features(now.last))
    assert curated.add_after(len(now.log), following.followers(now, len(now.log)))
    assert set(birds.table().loc[ids(OWL), "label"]) == {"owl"}
    birds("undo")
    assert_frame_equal(birds.table(), before)


@pytest.mark.parametrize(
    "words",
    [
        ("name", None, "hawk"),
        ("name", None, "jay"),
        ("rename", "jay", "magpie"),
        ("rename", "jay", "crow"),
        ("label", "jay", *ids(OWL[:9])),
        ("exclude", "--cluster", None),
    ],
)
def test_undo_and_redo_restore_across_a_run(birds, words):
    before = birds.table()[SEEN].sort_index()
    birds(*(birds.cluster(OWL[0]) if word is None else word for word in words))
    birds.retrain()
    after = birds.table()[SEEN]
    birds("undo")
    assert_frame_equal(birds.table()[SEEN].sort_index(), before)
    birds("redo")
    assert_frame_equal(birds.table()[SEEN], after)
    birds("undo")
    birds.retrain()
    assert_frame_equal(birds.table()[SEEN].sort_index(), before)


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_predict_and_the_exports_agree_at_once_and_write_nothing(birds, tmp_path):
    birds("rename", "jay", "magpie")
    birds("name", birds.cluster(OWL[0]), "owl")
    birds("label", "tern", *ids(TERN[:3]))
    shutil.rmtree(birds.out / ".snakemake")
    before, table = files(birds.out), birds.table()
    model = startover.load(birds.out)
    found = model.predict(birds.file).set_index("id").loc[table.index]
    assert_frame_equal(found[["cluster", "label"]], table[["cluster", "label"]])
    further = model.predict(1.5 * birds.features[[JAY[9], OWL[9]]])
    assert list(further["label"]) == ["magpie", "owl"]
    birds("export", tmp_path / "features.parquet")
    assert pd.read_parquet(tmp_path / "features.parquet")["label"].value_counts()["magpie"] == 4
    assert files(birds.out) == before


def test_a_fully_labelled_collection_gives_a_model(birds):
    for part, name in (OWL, "owl"), (TERN, "tern"):
        birds("name", birds.cluster(part[0]), name)
    for name in "crow", "jay", "owl", "tern":
        birds("check", name)
    assert set(birds.retrain().table["split"]) == {"labelled"}
    assert startover.load(birds.out).predict(2 * birds.features[TERN])["label"].eq("tern").all()


def test_embeddings_that_were_computed_again_keep_corrections_and_numbers(birds):
    birds("label", "fish crow", *ids(FISH_CROW))
    birds("exclude", "r99")
    before = birds.table()[SEEN]
    birds.features = birds.features[:, ::-1].copy()
    birds.save(range(100))
    birds.retrain()
    assert_frame_equal(birds.table()[SEEN].loc[before.index], before)


def test_numbers_outlast_the_absence_of_their_images(birds):
    birds("name", birds.cluster(OWL[0]), "owl")
    before = birds.table()["cluster"]
    for rows in range(60), range(100):
        birds.save(rows)
        (birds.out / "settings.yaml").write_text(
            (birds.out / "settings.yaml").read_text().replace("classes: 4", "classes: auto")
        )
        birds.retrain()
    assert birds.table()["cluster"].equals(before)


def test_images_added_during_a_run_wait_for_the_next_and_actions_meanwhile_hold(birds):
    birds.save(range(95))

    def meanwhile():
        birds.save(range(100))
        birds("rename", "jay", "magpie")
        birds("label", "hawk", *ids(OWL[:2]))

    table = birds.retrain(meanwhile).table.set_index("id")
    assert (len(table), set(table["split"])) == (95, {"labelled", "unlabelled"})
    assert set(table.loc[ids(JAY), "label"]) == {"magpie"}
    assert birds.members(OWL[0]) == {*OWL[:2]}


NAMES = {"008": "8", "1-2": "2-Jan", "1e5": "1.00E+05", "TRUE": "WAHR"}


@pytest.mark.parametrize("name", ["corrections", "predictions"])
@pytest.mark.parametrize("order", ["label", "source", "check"])
def test_a_spreadsheets_sorting_and_retyping_change_nothing_but_what_was_typed(birds, name, order):
    for start, label in zip(OWL[::4], NAMES, strict=False):
        birds("label", label, *ids(range(start, start + 4)), "--new")
    birds("rename", "jay", "magpie")
    birds("exclude", *ids(TERN[:2]))
    birds("label", "magpie", *ids(TERN[0], OWL[0]))
    expected = birds.table()["label"].copy()
    table = birds.sheet(name).sort_values(order, ascending=False).replace({"label": NAMES})
    table.to_csv(birds.out / f"{name}.csv", sep=";", index=False)
    assert birds.table()["label"].equals(expected)
    table.loc[table.iloc[:, 0] == f"r{OWL[5]}", "label"], expected[f"r{OWL[5]}"] = "8", "008"
    table.to_csv(birds.out / f"{name}.csv", sep=";", index=False)
    birds("check", "crow")
    assert birds.table()["label"].equals(expected)
    assert not list(birds.out.glob("*edited*"))


@pytest.mark.parametrize("name", ["corrections", "predictions"])
def test_an_old_copy_saved_over_a_new_one_brings_only_what_was_typed_and_only_once(birds, name):
    birds("label", "jay", *ids(OWL[:2]))
    old = birds.sheet(name)
    old.loc[old.iloc[:, 0] == f"r{OWL[0]}", "label"] = "crow"
    birds("exclude", *ids(OWL[1], TERN))
    birds.retrain()
    for expected in "crow", "hawk":
        old.to_csv(birds.out / f"{name}.csv", index=False)
        assert birds.table().loc[f"r{OWL[0]}", "label"] == expected
        assert (birds.table()["split"] == "excluded").sum() == 21
        birds("label", "hawk", *ids(OWL[0]))


def test_deleting_rows_withdraws_them(birds):
    before = birds.table()[SEEN]
    birds("rename", "jay", "magpie")
    birds("label", "hawk", *ids(OWL[:2]))
    birds("exclude", "r99")
    birds.sheet("corrections").query("source == 'excluded'").to_csv(
        birds.out / "corrections.csv", index=False
    )
    assert_frame_equal(birds.table()[SEEN].drop("r99"), before.drop("r99"))
    birds("undo")
    assert birds.table()["label"].value_counts()["hawk"] == 2


def test_what_cannot_be_understood_stops_with_its_cause(birds):
    birds("label", "hawk", *ids(OWL[:3]))
    log, older = birds.out / "corrections.jsonl", (birds.out / "corrections.jsonl").read_bytes()
    birds("label", "tern", *ids(TERN[:3]))
    good, expected = birds.sheet("corrections"), birds.table()[["cluster", "label"]]
    faults = {
        "'exclude' is no source": good.assign(source="exclude"),
        "sorted without": good.assign(label=good["label"].array[::-1]),
    }
    for cause, table in faults.items():
        table.to_csv(birds.out / "corrections.csv", index=False)
        with pytest.raises(UserError, match=cause):
            birds.table()
    (birds.out / "corrections.csv").write_text(good.to_csv(index=False).partition(",tern")[0])
    with pytest.raises(UserError, match="cut short"):
        birds.table()
    good.to_csv(birds.out / "corrections.csv", index=False)
    log.write_bytes(older)
    with pytest.raises(UserError, match="must be an older copy"):
        birds.table()
    log.unlink()
    assert_frame_equal(birds.table()[["cluster", "label"]], expected)


def test_a_stack_of_copies_keeps_the_frame_that_is_left(birds):
    birds.features[97:100] = birds.features[96] + 1e-4 * np.eye(3, 32)
    birds.save(range(100))
    birds.retrain()
    assert birds.table()["duplicate_of"].dropna().to_dict() == dict.fromkeys(ids(97, 98, 99), "r96")
    birds("exclude", "r96", "r97")
    assert birds.table()["duplicate_of"].dropna().to_dict() == {"r99": "r98"}


def test_a_model_gives_an_empty_last_cluster_a_number_of_its_own(birds):
    model = startover.load(birds.out / "model.safetensors")
    model.about["numbers"] = model.about["numbers"][:-1]
    assert model.predict(birds.features)["cluster"].nunique() == 4


def test_the_tables_show_the_state(birds):
    birds("label", "hawk", *ids(OWL[:3]))
    shown = pd.read_parquet(birds.out / "predictions.parquet")
    assert_frame_equal(shown, birds.table().reset_index().filter(sheets.SHOWN))


@pytest.mark.parametrize("name", ["corrections", "predictions"])
def test_a_label_that_is_typed_back_in_an_open_sheet_is_never_dropped_silently(birds, name, caplog):
    birds("label", "jay", *ids(OWL[:2]))
    first = birds.sheet(name)
    for label in "crow", "jay":
        first.loc[first.iloc[:, 0] == f"r{OWL[0]}", "label"] = label
        first.to_csv(birds.out / f"{name}.csv", index=False)
        birds("exclude", f"r{len(label)}")
    assert f"earlier label for r{OWL[0]}" in caplog.text
    assert (birds.out / f"{name}-edited-1.csv").exists()


def test_a_withdrawn_row_returns_to_its_group_under_its_later_name(birds):
    number = birds.cluster(OWL[0])
    birds("label", "jay", *ids(OWL[:2]))
    birds("name", number, "owl")
    birds.retrain()
    birds.sheet("corrections")[1:].to_csv(birds.out / "corrections.csv", index=False)
    assert (birds.cluster(OWL[0]), birds.members(OWL[0])) == (number, {*OWL} - {OWL[1]})


def test_a_typed_mistake_is_named_with_its_place(birds, caplog):
    (birds.out / "corrections.csv").write_text("path,label\nnope,jay\n")
    birds("exclude", "r1")
    assert "lacks 1 image, such as nope" in caplog.text
    table = birds.sheet("predictions")
    table.loc[table["id"] == "r70", "label"] = "cluster 99"
    table.to_csv(birds.out / "predictions.csv", index=False)
    with pytest.raises(UserError, match=r"predictions\.csv, the row of r70: There is no unnamed"):
        birds.table()
