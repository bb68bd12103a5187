import os
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from startover.datasets import hashes, table
from startover.datasets.classes import Choices
from startover.datasets.entries import Entry
from startover.datasets.manifest import build_manifest
from startover.datasets.names import Finder
from startover.datasets.relabel import long_tail
from startover.datasets.split import labelled_half
from startover.datasets.survey import load, survey
from startover.errors import UserError

CLEAN = 'path,label,truth\na.png,007,\n"b, c.png",NA,\nsub/é.png,,None\nd.png,,\n'
SAVED_OTHERWISE = {
    "semicolons": "path;label;truth\na.png;007;\nb, c.png;NA;\nsub/é.png;;None\nd.png;;\n",
    "tabs": "path\tlabel\ttruth\na.png\t007\t\nb, c.png\tNA\t\nsub/é.png\t\tNone\nd.png\n",
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n").replace("sub/", "sub\\"),
    "title": "My photos, 2026\n,,\n" + CLEAN,
    "a title that names a column": "File,photos.xlsx\n" + CLEAN,
    "numbered rows": "".join(f"{n or 'id'},{row}\n" for n, row in enumerate(CLEAN.split("\n"))),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "letter case": CLEAN.replace("path,label,truth", " Path , LABEL,Truth"),
    "two files joined": CLEAN.replace("d.png", "path,label,truth\n./d.png"),
}


def read(folder, text):
    (folder / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return table.read(folder / "t.csv", Choices(literal=["NA"])).entries


def test_a_table_keeps_its_labels_as_typed(tmp_path):
    assert read(tmp_path, CLEAN) == [
        ("a.png", f"{tmp_path}/a.png", "labelled", "007", None),
        ("b, c.png", f"{tmp_path}/b, c.png", "labelled", "NA", None),
        ("sub/é.png", f"{tmp_path}/sub/é.png", "unlabelled", None, "None"),
        ("d.png", f"{tmp_path}/d.png", "unlabelled", None, None),
    ]


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    assert read(tmp_path, SAVED_OTHERWISE[way]) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bild,art\na.png,x\n", "Its columns seem to be: bild, art. Name the two"),
        ("path,label,label\n", "two columns are named label"),
        ("path,label\na.png,x\n./a.png,y\n", "lines 2 and 3 both list a.png"),
        ("path,label\na.png,A\nb.png,a\n", "differ only in letter case"),
        ("file,class,species\na.png,x,y\n", "Its columns are: file, class, species"),
        ("file,image,label\na.png,x,y\n", "both file and image"),
        ("filename,cat,dog\na.png,1,1\n", "line 2: an image can have only one label"),
        ("path,cluster,label,confidence\na.png,1,cat,0.5\n", "its labels are predictions"),
        ("path,label\na.png,None\nb.png,\n", "--literal=None or --unlabelled=None"),
        ("path,label\na.png,red, ripe\n", "line 2: more cells"),
        ("path,label\n,cat\n", "line 2: the path is empty"),
        ('path,label\na.png,"cat\nb.png,dog\n', "Is a quote open"),
        ("path,label\né.png,x\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_name_and_the_cause(tmp_path, text, message):
    with pytest.raises(UserError, match=f"t.csv.*{message}"):
        read(tmp_path, text)


def test_an_accent_finds_its_file_however_the_system_spells_it(tmp_path):
    (tmp_path / "e\u0301.png").touch()
    entries = read(tmp_path, "path,label\n\u00e9.png,x\n")
    assert entries[0].path == f"{tmp_path}/e\u0301.png"
    assert Finder(entries, tmp_path / "elsewhere")("./\u00e9.png") == 0


def test_the_labelled_half_is_the_published_draw():
    labelled = labelled_half(np.ones(2997, bool))
    assert labelled.sum() == 1498
    assert labelled[[1300, 263, 1948, 2116, 812]].all()


def test_digits_hide_half_of_the_first_five_classes(tmp_path):
    dataset = load("digits", str(tmp_path / "digits"), tmp_path)
    found = survey(dataset, "digits")
    assert (found.labelled, found.unlabelled, found.old_classes) == (450, 1347, 5)
    manifest = build_manifest(dataset)
    by_class = manifest[manifest["split"] == "labelled"].groupby("label")["held_out"]
    assert (by_class.sum() == by_class.size() // 5).all()
    assert manifest["held_out"].sum() == by_class.sum().sum()


def test_neither_row_order_nor_hidden_labels_reach_the_manifest(tmp_path):
    for name in "abc":
        Image.new("L", (1, 1), ord(name)).save(tmp_path / name, "PNG")
    manifests = []
    for rows in "a,z,z\nb,y,\nc,,x", "c,,a\nb,y,q\na,z,":
        (tmp_path / "t.csv").write_text(f"path,label,truth\n{rows}")
        manifests.append(build_manifest(load("table", str(tmp_path / "t.csv"), tmp_path)))
    assert manifests[0].equals(manifests[1])
    assert manifests[0]["class_index"].tolist() == [1, 0, -1]
    with pytest.raises(UserError, match="changed while"):
        load("table", str(tmp_path / "t.csv"), tmp_path, expected={"labels": "0" * 12})


def test_a_replaced_file_is_noticed_though_its_size_and_mtime_are_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(hashes, "SETTLED_NS", 0)
    file, cache = tmp_path / "a.jpg", tmp_path / "cache.json"
    file.write_text("one")
    before, first = file.stat(), hashes.hash_files([str(file)], cache, "list")
    assert first[0] in cache.read_text()
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_text("two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert hashes.hash_files([str(file)], cache, "list") != first


def test_rows_of_other_splits_are_set_aside_however_they_are_spelt(tmp_path):
    rows = "a,x,Train", "b,,", "c,x,TEST", "d,y, test set", "e,x,val", "f,,Validation"
    found = read(tmp_path, "path,label,Split\n" + "\n".join(rows))
    assert [(each.id, each.split) for each in found] == [
        ("a", "labelled"),
        ("b", "unlabelled"),
        ("e", "validation"),
    ]
    tests = table.read(tmp_path / "t.csv").tests
    assert [(each.id, each.label, each.truth) for each in tests] == [
        ("c", None, "x"),
        ("d", None, "y"),
    ]
    with pytest.raises(UserError, match="line 2: the split 'fold3' is none of"):
        read(tmp_path, "path,label,split\na,x,fold3")


def test_a_long_tail_falls_geometrically_and_keeps_the_labelled_share():
    entries = [
        Entry(
            f"{name}{n}", "", *(("labelled", name, None) if n % 2 else ("unlabelled", None, name))
        )
        for name in "abcde"
        for n in range(160)
    ]
    kept = long_tail(entries, 16, seed=0)
    sizes = Counter(each.id[0] for each in kept)
    assert sorted(sizes.values()) == [10, 20, 40, 80, 160]
    assert Counter(each.label for each in kept if each.label) == {
        n: s // 2 for n, s in sizes.items()
    }
    assert set(kept) == set(long_tail(entries[::-1], 16, 0)) != set(long_tail(entries, 16, 1))
