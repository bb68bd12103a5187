"""Corrections stay with their photos, show at once, can be undone, and are never overwritten."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from startover.cli.main import main
from startover.cli.run import _settings
from startover.curation.curated import Curated
from startover.curation.folder import OBEYED, RunFolder
from startover.curation.numbering import renumber
from startover.datasets.log import is_unnamed
from startover.datasets.manifest import build_manifest
from startover.datasets.survey import load
from startover.io.files import write_json
from startover.io.tables import write_embeddings, write_table
from startover.runs.settings import check_settings
from tests.test_photos import labels, write_photos

DUCKS, CROWS = ([f"unsorted/{name}{n}.png" for n in range(5)] for name in ("duck", "crow"))
KNOWN = ["007/a.png", "007/b.png", "Cardinal/a.png", "Cardinal/b.png"]


@pytest.fixture(autouse=True)
def out(tmp_path, monkeypatch):
    """A folder with a planted result: clusters 2 and 3, whose first images are doubtful."""
    monkeypatch.chdir(tmp_path)
    write_photos(tmp_path / "photos", *KNOWN, *DUCKS, *CROWS)
    out, result = tmp_path / "out", tmp_path / "out/results/photos/discover"
    dataset = {
        "layout": "folders",
        "path": str(tmp_path / "photos"),
        "corrections": "corrections.csv",
    }
    RunFolder(out).save_settings({"datasets": {"photos": dataset}})
    manifest = build_manifest(load("folders", dataset["path"], tmp_path))
    clusters = manifest["class_index"].where(
        manifest["class_index"] >= 0, 2 + manifest["id"].isin(CROWS)
    )
    sure = np.where(manifest["id"].str.contains("0.png"), 0.4, 0.87654)
    table = manifest[["id", "path", "label"]].assign(seed=0, cluster=clusters, confidence=sure)
    write_table(result / "predictions.parquet", table)
    write_table(result.parent / "manifest.parquet", manifest)
    write_table(result.parent / "unreadable.parquet", pd.DataFrame({"path": [], "cause": []}))
    write_json(result / "numbers.json", {"numbers": [0, 1, 2, 3]})
    write_json(result.parent / "cluster-numbers.json", {"classes": {}, "unused": 4})
    write_embeddings(result / "embeddings.parquet", manifest, np.eye(4, dtype="f4")[clusters])
    Curated(out).end_run(result, load("folders", dataset["path"], tmp_path), [], 0, again=False)
    return out


def startover(*words):
    main([words[0], "out", *words[1:]])


def shown(out):
    return pd.read_csv(out / "predictions.csv", dtype=str, keep_default_na=False).set_index("id")


def dataset(out):
    Curated(out).begin_run()
    return labels(load("folders", str(out.parent / "photos"), out, corrections=str(out / OBEYED)))


def next_run(out):
    """The names that the next run would train on."""
    named = {id_: label for id_, label in dataset(out).items() if label and not is_unnamed(label)}
    return {id_: label for id_, label in named.items() if id_ not in KNOWN}


def test_a_correction_follows_its_photo_and_passes_to_no_other(out):
    photos = out.parent / "photos"
    startover("name", "2", "ducks")
    assert next_run(out) == dict.fromkeys(DUCKS[1:], "ducks")
    Image.new("L", (8, 8), 200).save(photos / DUCKS[1])  # a second import, under the same name
    (photos / DUCKS[2]).rename(photos / "unsorted/renamed.png")
    (photos / DUCKS[3]).rename(photos / "Cardinal/moved.png")
    (photos / "unsorted").rename(photos / "Unsorted")
    expected = {"Unsorted/renamed.png": "ducks", "Unsorted/duck4.png": "ducks"}
    assert next_run(out) == expected | {"Cardinal/moved.png": "Cardinal"}


def test_a_typed_or_copied_row_is_tied_to_the_photo_of_the_last_result(out):
    startover("label", "ducks", DUCKS[0])
    text = (out / "corrections.csv").read_text()
    copied = text.splitlines()[1].replace(DUCKS[0], DUCKS[1])
    (out / "corrections.csv").write_text(f"{text}{copied}\n{DUCKS[2]},ducks\n")
    (out.parent / "photos" / DUCKS[2]).rename(out.parent / "photos/unsorted/z.png")
    Image.new("L", (8, 8), 200).save(out.parent / "photos" / DUCKS[2])
    startover("label", "crows", CROWS[0])
    assert next_run(out) == dict.fromkeys([*DUCKS[:2], "unsorted/z.png"], "ducks") | {
        CROWS[0]: "crows"
    }


def test_corrections_show_at_once_and_are_undone_one_by_one(out):
    first = shown(out).drop(columns="check")
    startover("label", "Cardinal", DUCKS[4])
    second = shown(out).drop(columns="check")
    startover("name", "2", "ducks")
    startover("name", "2", "geese")
    startover("label", "owl", CROWS[1], KNOWN[0])
    columns = ["cluster", "label", "split", "source"]
    assert shown(out).loc[
        [DUCKS[0], DUCKS[1], DUCKS[4], CROWS[1], KNOWN[0], KNOWN[1]], columns
    ].values.tolist() == [
        ["2", "geese", "unlabelled", ""],
        ["2", "geese", "labelled", "cluster"],
        ["1", "Cardinal", "labelled", "single"],
        ["4", "owl", "labelled", "single"],
        ["4", "owl", "labelled", "single"],
        ["0", "007", "labelled", "given"],
    ]
    startover("export")
    assert sorted(p.name for p in (out / "sorted").glob("[!.]*")) == [
        "007",
        "Cardinal",
        "cluster 3",
        "geese",
        "owl",
    ]
    startover("undo")
    startover("undo")
    assert shown(out).loc[DUCKS[1], "label"] == "ducks"
    startover("undo")
    assert shown(out)[list(second)].equals(second)
    startover("undo")
    assert shown(out)[list(first)].equals(first)
    with pytest.raises(SystemExit, match="nothing to undo"):
        startover("undo")


def test_label_takes_an_exported_file_and_queries_a_slip(out):
    startover("export")
    startover("export", "copies", "--copy")
    startover("label", "cardinal ", "out/sorted/cluster 2/duck1.png", "copies/cluster 3/crow1.png")
    assert next_run(out) == dict.fromkeys([DUCKS[1], CROWS[1]], "Cardinal")
    for typed, message in {"Cardnial": "Did you mean 'Cardinal'", "a\nb": "line break"}.items():
        with pytest.raises(SystemExit, match=message):
            startover("label", typed, DUCKS[2])
    startover("label", "Cardnial", DUCKS[2], "--new")
    startover("label", "008", DUCKS[3])
    assert set(next_run(out).values()) == {"Cardinal", "Cardnial", "008"}


def test_a_label_typed_into_the_predictions_becomes_a_correction(out):
    table = shown(out).replace("007", "7").sort_values("confidence")  # as a spreadsheet saves it
    table.loc[CROWS[2], "label"] = "crows"
    table.assign(confidence=table["confidence"].str.replace(".", ",")).to_csv(
        out / "predictions.csv", sep=";"
    )
    startover("export")
    assert next_run(out) == {CROWS[2]: "crows"}
    assert shown(out).loc[KNOWN[0], "label"] == "007"
    assert not list(out.glob("predictions-*"))


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.assign(notes="mine"),
        lambda table: table.assign(confidence="0.1", label="of an earlier run"),
        lambda table: table.replace("Cardinal", "2-Jan"),
        lambda table: table.drop(columns="confidence"),
    ],
)
def test_any_other_edit_of_the_predictions_is_kept(out, edit):
    edit(shown(out)).to_csv(out / "predictions.csv")
    typed = (out / "predictions.csv").read_bytes()
    startover("label", "crows", CROWS[0])
    assert (out / "predictions-edited-1.csv").read_bytes() == typed
    assert next_run(out) == {CROWS[0]: "crows"}


def test_the_users_comments_and_keys_survive_in_the_settings(out):
    text = (
        (out / "settings.yaml")
        .read_text()
        .replace("    layout", "    # mine\n    Hide: 0.5\n    layout")
    )
    (out / "settings.yaml").write_text(
        f"{text}  other: {{layout: digits}}\nViews: 4  # why\nrounds: 2\n"
    )
    folder, options = RunFolder(out), {"flip": False, "literal": ["no"]}
    folder.save_settings(
        _settings(folder, out.parent / "photos", "photos", 14, {"views": 6}, options)
    )
    saved = (out / "settings.yaml").read_text()
    assert all(
        part in saved for part in ("# mine", "Views: 6  # why", "rounds: 2", "other: {layout")
    )
    dataset = check_settings(folder.settings()).datasets["photos"]
    assert (dataset.flip, dataset.literal, dataset.hide) == (False, ["no"], None)


def test_an_empty_heading_in_the_settings_changes_nothing(out):
    (out / "settings.yaml").write_text("views: 4\ndatasets:\n")
    assert RunFolder(out).dataset() == ("", {})
    assert check_settings({"datasets": None}) == check_settings({})


@given(st.permutations(range(6)), st.integers(0, 1000))
def test_clusters_keep_their_numbers_however_the_model_orders_them(order, seed):
    truth = np.arange(120) % 6
    first, memory = renumber({}, {str(n): c for n, c in enumerate(truth.tolist())}, [])
    strays = np.random.default_rng(seed).permutation(120)[:9]
    found = np.where(np.isin(np.arange(120), strays), 0, np.take(order, truth))
    second, _ = renumber(memory, {str(n): c for n, c in enumerate(found.tolist())}, [])
    assert [second[cluster] for cluster in order] == [first[cluster] for cluster in range(6)]


def test_a_number_never_passes_to_another_group():
    _, memory = renumber({}, dict(zip("abcdefgh", [0, 0, 1, 1, 1, 2, 2, 3], strict=True)), ["cat"])
    # 1 is named, 2 is split evenly, and 3 is swallowed by half of it and an image of the cats.
    numbers, memory = renumber(
        memory, dict(zip("abcdefgh", [1, 3, 0, 0, 0, 2, 3, 3], strict=True)), ["bird", "cat"]
    )
    assert numbers == {0: 1, 1: 0, 2: 4, 3: 5}
    assert renumber(memory, {"x": 0}, [])[0] == {0: 6}


def test_a_renamed_class_keeps_its_number_and_its_name_for_photos_added_later(out):
    startover("label", "Cardinal", DUCKS[1])
    startover("rename", "cardinal", "redbird")
    startover("label", "Cardinal", CROWS[1])  # the old name is free again
    write_photos(out.parent / "photos", "Cardinal/later.png")
    assert (
        shown(out).loc[[KNOWN[2], DUCKS[1]], ["label", "cluster"]].values.tolist()
        == [["redbird", "1"]] * 2
    )
    found = next_run(out)
    assert [found[name] for name in ("Cardinal/later.png", DUCKS[1], CROWS[1])] == [
        "redbird",
        "redbird",
        "Cardinal",
    ]
    with pytest.raises(SystemExit, match=r"no class 'redbrid'\. Did you mean 'redbird'"):
        startover("rename", "redbrid", "x")


def test_excluded_photos_leave_the_dataset_and_the_export_until_that_is_undone(out):
    startover("exclude", KNOWN[0], "--cluster", "3")
    assert set(shown(out).query("split == 'excluded'").index) == {KNOWN[0], *CROWS}
    assert set(dataset(out)) == {*KNOWN[1:], *DUCKS}
    startover("export")
    assert len(list(out.glob("sorted/*/*"))) == 8
    startover("undo")
    assert len(dataset(out)) == 14


def test_a_restored_photo_has_the_label_that_it_had(out):
    startover("label", "007", DUCKS[0])
    before = dataset(out)
    startover("exclude", KNOWN[0], *DUCKS[:2])
    with (out / "corrections.csv").open("a") as file:
        file.writelines(f"{name},,restored,,\n" for name in (KNOWN[0], *DUCKS[:2]))
    assert dataset(out) == before


def test_an_exclusion_is_of_one_file_and_passes_to_no_identical_copy(out):
    photos, file = out.parent / "photos", out / "results/photos/last.parquet"
    shutil.copy(photos / KNOWN[0], photos / CROWS[4])
    last = pd.read_parquet(file)
    last.loc[last["id"] == CROWS[4], "hash"] = last.set_index("id")["hash"][KNOWN[0]]
    last.to_parquet(file)
    startover("exclude", f"photos/{CROWS[4]}")
    assert list(shown(out).query("split == 'excluded'").index) == [CROWS[4]]
    (photos / CROWS[4]).rename(photos / "unsorted/renamed.png")
    assert set(dataset(out)) == {*KNOWN, *DUCKS, *CROWS[:4]}
    (photos / "unsorted/renamed.png").unlink()
    assert set(dataset(out)) == {*KNOWN, *DUCKS, *CROWS[:4]}
    assert load("folders", str(photos), out, corrections=str(out / OBEYED)).skipped == []


def test_litter_a_deleted_link_or_a_killed_copy_blocks_no_export(out):
    startover("export")
    (out / "sorted/007/a.png").unlink()
    (out / "sorted/007/Thumbs.db").touch()
    (out.parent / "copies/.export-killed/new").mkdir(parents=True)
    startover("export", "out/sorted")
    startover("export", "copies", "--copy")
    assert len(list(out.glob("sorted/*/*"))) == len(list(out.parent.glob("copies/*/*"))) == 14
