"""Folders and other tools' tables give the classes that their user means, or a question."""

import pandas as pd
import pytest

from startover.datasets.classes import overview
from startover.datasets.survey import load
from startover.errors import UserError
from tests.test_photos import labels, write_photos


def classes(tmp_path, *folders, **choices):
    write_photos(tmp_path / "p", *(f"{name}/{number}.png" for number, name in enumerate(folders)))
    found = labels(load("folders", str(tmp_path / "p"), tmp_path, **choices))
    by_number = {int(id_.rpartition("/")[2][:-4]): label for id_, label in found.items()}
    return [by_number.get(number, "ignored") for number in range(len(folders))]


@pytest.mark.parametrize(
    ("expected", "choices"),
    [
        ({"train/cat": "cat", "Valid/cat": "cat", "test/dog": "dog", "test": None}, {}),
        ({"cat/train": "cat", "cat/val": "cat", "dog": "dog", "unsorted": None}, {}),
        ({"train/cat": "cat", "train/dog": "dog", "To Sort": None}, {}),
        ({"train/steam": "train/steam", "car": "car", "?": None}, {}),
        ({"train": "train", "test": "test", "x": "x"}, {"literal": ["train", "test"]}),
        ({"Blue Jay": "Blue Jay", "blue_jay": "Blue Jay", "bluejay ": "Blue Jay"}, {}),
        ({"1_11": "1_11", "11_1": "11_1", "trash": "trash", "recycled": "recycled"}, {}),
        ({"A": "A", "a": "a"}, {"literal": ["A", "a"]}),
        ({"cat": "cat", "NA": None}, {}),
        ({"NA": "NA", "unknown": "unknown", "unsorted": None}, {"literal": ["NA", "unknown"]}),
        ({"new": None, "new too": "new too", "unknown": None}, {"unlabelled": ["new/"]}),
        (
            dict.fromkeys(["#recycle/a", "$RECYCLE.BIN/b", "#snapshot/c"], "ignored") | {"a": "a"},
            {},
        ),
        (
            dict.fromkeys(["@Recently-Snapshot/x", "lost+found", "@Recycle"], "ignored")
            | {"a": "a"},
            {},
        ),
    ],
)
def test_a_plain_meaning_is_taken(tmp_path, expected, choices):
    assert classes(tmp_path, *expected, **choices) == list(expected.values())


@pytest.mark.parametrize(
    ("folders", "choices", "advice"),
    [
        (["train/a", "test/a", "extra"], {}, "--literal test train"),
        (["A", "a"], {}, "--literal A a"),
        (["cat", "None", "unsorted"], {}, "--literal=None or --unlabelled=None"),
        (["cat", "NA"], {"hide": 0.5}, "--literal=NA or"),
        ([".", "cat", *["holiday"] * 11], {}, "--unlabelled 'holiday'"),
    ],
)
def test_an_unclear_one_is_a_question(tmp_path, folders, choices, advice):
    with pytest.raises(UserError, match=advice):
        classes(tmp_path, *folders, **choices)


def test_one_file_in_two_classes_is_reported(tmp_path):
    write_photos(tmp_path / "p", "cat/a.png")
    write_photos(tmp_path / "p", "dog/b.png")
    (note,) = load("folders", str(tmp_path / "p"), tmp_path).notes
    assert note == "cat/a.png and dog/b.png are the same file, but are labelled 'cat' and 'dog'."


def test_the_overview_stays_short():
    assert overview(["b", None, "a", "b"]) == "b (2), a (1)"
    assert "... 960 more ..." in overview(map(str, range(1000)))


EXPECTED = {"images/a.png": "Cat", "images/b c.png": "dog", "images/d.png": None}
UPLOAD = "/data/upload/3/0a1b2c3d-"
TABLES = {
    "Hugging Face": "file_name,label\nimages/a.png,Cat\nimages/b c.png,dog\nimages/d.png,\n",
    "Kaggle": "id,breed\na,Cat\nb c,dog\nd,unknown\n",
    "Roboflow": "filename, Cat, dog, Unlabeled\na.png, 1, 0, 0\nb c.png, 0, 1, 0\nd.png, 0, 0, 1\n",
    "Label Studio": f"choice,id,image\nCat,1,{UPLOAD}a.png\n,3,{UPLOAD}d.png\n"
    "dog,2,/data/local-files/?d=images/b%20c.png\n",
    "R": '"","path","label"\n"1","images/a.png","Cat"\n'
    '"2","images/b c.png","dog"\n"3","images/d.png",NA',
    "scikit-learn": "path,label\nimages/a.png,Cat\nimages/b c.png,dog\nimages/d.png,-1.0\n",
    "our predictions": "id,path,cluster,label,confidence,split\n1,images/a.png,0,Cat,1,labelled\n"
    "2,images/b c.png,1,dog,1,labelled\n3,images/d.png,1,dog,0.7,unlabelled\n",
}


@pytest.fixture
def folder(tmp_path):
    write_photos(tmp_path, *EXPECTED)
    return tmp_path


@pytest.mark.parametrize("tool", TABLES)
def test_another_tools_table_gives_the_same_labels(folder, tool):
    (folder / "t.csv").write_text(TABLES[tool])
    assert labels(load("table", str(folder / "t.csv"), folder / ".cache")) == EXPECTED


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl", "json", "parquet"])
def test_a_workbook_or_a_list_of_records_does_too(folder, suffix):
    table, file = pd.DataFrame(EXPECTED.items(), columns=["File", "Class"]), folder / f"t.{suffix}"
    if suffix == "xlsx":
        with pd.ExcelWriter(file) as book:
            pd.DataFrame({"notes": ["taken in May"]}).to_excel(book, sheet_name="About")
            table.to_excel(book, sheet_name="Photos", startrow=2, index=False)
    elif suffix == "parquet":
        table.to_parquet(file)
    else:
        file.write_text(table.to_json(orient="records", lines=suffix == "jsonl"))
    assert labels(load("table", str(file), folder / ".cache")) == EXPECTED


def test_the_user_can_name_the_two_columns(folder):
    (folder / "t.csv").write_text("Bild;Art;label\na.png;Cat;x\nb c.png;dog;x\nd.png;;x\n")
    found = load("table", str(folder / "t.csv"), folder / ".cache", columns=["bild", "Art"])
    assert labels(found) == EXPECTED


def test_a_name_that_two_files_have_is_not_guessed(folder):
    write_photos(folder, "more/a.png")
    (folder / "t.csv").write_text(TABLES["Kaggle"])
    with pytest.raises(UserError, match=r"line 2: 'a' may be .*images/a\.png or .*more/a\.png"):
        load("table", str(folder / "t.csv"), folder / ".cache")
