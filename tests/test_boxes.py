"""Collections of boxes: each format as its tools write it, and from a run to an export."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import yaml
from PIL import Image, ImageOps

import startover
from startover.curation.boxes import write_back
from startover.curation.export import export
from startover.datasets.boxes.finding import Finder
from startover.datasets.boxes.formats import holds_boxes
from startover.datasets.entries import EMPTY
from startover.datasets.survey import load
from startover.errors import UserError
from startover.io import shown
from startover.io.images import ImageFile, decode, keeping, load_pixels
from startover.review.app import _large
from tests.test_review import command

SIZE = 200, 100
# A photo, a label, and left, top, width and height in pixels. c.jpg is empty.
BOXES = [
    ("a", "fox", 20, 10, 40, 30),
    ("a", "unknown", 100, 50, 20, 50),
    ("b", "007", 0, 0, 50, 20),
]
PLACES = [
    "0.1000 0.1000 0.2000 0.3000",
    "0.5000 0.5000 0.1000 0.5000",
    "0.0000 0.0000 0.2500 0.2000",
]
NAMES = ["fox", "unknown", "007"]


def put(path, text=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    if text is None:
        noise = np.random.default_rng(list(path.stem.encode())).integers(256, size=(10, 20, 3))
        Image.fromarray(noise.astype("u1")).resize(SIZE).save(path)
    else:
        path.write_text(text if isinstance(text, str) else json.dumps(text))
    return path


def coco(folder, photos="train2017", file="annotations/instances_train2017.json"):
    images = [{"id": n, "file_name": put(folder / photos / f"{n}.jpg").name} for n in "abc"]
    marks = [{"image_id": n, "category_id": 1 + NAMES.index(c), "bbox": b} for n, c, *b in BOXES]
    crowd = {"image_id": "b", "category_id": 1, "bbox": [9, 9, 9, 9], "iscrowd": 1}
    document = {
        "images": [each | {"width": 200, "height": 100} for each in images],
        "annotations": [each | {"id": n} for n, each in enumerate([*marks, crowd])],
        "categories": [{"id": n, "name": name} for n, name in enumerate(NAMES, 1)],
    }
    return put(folder / file, document)


def roboflow(folder):
    return coco(folder, "train", "train/_annotations.coco.json").parents[1]


def yolo(folder, splits="train: ../train/images\nValidation: /home/else/data/valid/images\ntest:"):
    lines = {
        "a": "0 0.2 0.25 0.2 0.3 0.9 3\r\n\n1 0.5 0.5 0.6 0.5 0.6 1 0.5 1",
        "b": "2 .125 .1 .25 .2\n",
    }
    for name, split in zip("abc", ["train", "valid", "valid"], strict=True):
        put(folder / split / f"images/{name}.jpg")
        if name in lines:
            put(folder / split / f"labels/{name}.txt", lines[name])
    return put(folder / "data.yaml", f"{splits}\nnames: [fox, unknown, 007]")


def yolo_lists(folder):
    put(folder / "all.txt", "./train/images/a.jpg\nvalid\\images\\b.jpg\n/old/valid/images/c.jpg\n")
    return yolo(folder, "path: .\ntrain: [all.txt]").parent


def yolo_classes(folder):
    yolo(folder).unlink()
    return put(folder / "classes.txt", "\r\n".join(NAMES) + "\n\n")


def voc(folder):
    for photo in "abc":
        put(folder / f"JPEGImages/{photo}.jpg"), put(folder / f"SegmentationClass/{photo}.png")
        objects = "".join(
            f"<object><name>{name}</name><part><name>head</name></part><bndbox><xmin>{x + 1}</xmin>"
            f"<ymin>{y + 1}</ymin><xmax>{x + w}</xmax><ymax>{y + h}.0</ymax></bndbox></object>"
            for own, name, x, y, w, h in BOXES
            if own == photo
        )
        head = "<filename>before.jpg</filename><size><width>0</width><height>0</height></size>"
        put(folder / f"Annotations/{photo}.xml", f"<annotation>{head}{objects}</annotation>")
    return folder


def megadetector(folder):
    found = [{"category": "1", "conf": 0.9, "bbox": list(map(float, p.split()))} for p in PLACES]
    for each, guess in zip(found, [["4", 0.9], ["4", 0.3], ["7", 0.8]], strict=True):
        each["classifications"] = [guess]
    faint = {"category": "1", "conf": 0.1, "bbox": [0, 0, 1, 1]}
    for name in "abc":
        put(folder / f"camera/{name}.jpg")
    images = zip("abc", [found[:2], found[2:], [faint]], strict=True)
    document = {
        "detection_categories": {"1": "animal"},
        "classification_categories": {"4": "fox", "7": "007"},
        "images": [{"file": f"D:\\traps\\camera\\{n}.jpg", "detections": d} for n, d in images],
    }
    return put(folder / "output.json", document)


FORMATS = [coco, roboflow, yolo, yolo_lists, yolo_classes, voc, megadetector]


@pytest.mark.parametrize("make", FORMATS)
def test_each_format_gives_the_same_boxes(tmp_path, make):
    path = make(tmp_path / "data")
    assert holds_boxes(path)
    table = startover.read_boxes(path)
    assert [Path(id_).name for id_ in table["id"]] == ["a.jpg#1", "a.jpg#2", "b.jpg#1"]
    assert table["box"].tolist() == PLACES
    assert table["label"].fillna("").tolist() == ["fox", "", "007"]
    dataset = load("boxes", str(path), tmp_path)
    assert [(Path(p).name, cause) for p, cause in dataset.skipped] == [("c.jpg", EMPTY)]
    assert len(set(dataset.hashes)) == 3


@pytest.mark.parametrize("make", FORMATS)
def test_each_format_is_written_back_with_other_labels(tmp_path, make):
    path, names = make(tmp_path / "data"), [None, "=<b>owl: é", "fox"]
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    table = startover.read_boxes(path).assign(name=names, confidence=1.0)
    write_back(path, table, tmp_path / "out", shutil.copy)
    assert before == {file: file.read_bytes() for file in (tmp_path / "data").rglob("*.*")}
    with pytest.raises(UserError, match="no longer has the box"):
        write_back(path, table.assign(box=PLACES[0]), tmp_path / "other", shutil.copy)
    shutil.rmtree(tmp_path / "data")
    again = tmp_path / "out" / path.relative_to(tmp_path / "data")
    found = startover.read_boxes(again if make is not roboflow else tmp_path / "out")
    assert found[["box", "label"]].to_numpy().tolist() == [[PLACES[n], names[n]] for n in (1, 2)]
    if make is coco:
        assert json.loads(again.read_text())["annotations"][-1]["iscrowd"] == 1
    if make is voc:
        assert ElementTree.parse(again / "Annotations/b.xml").findtext("object/part/name") == "head"
    if make is yolo:
        assert yaml.safe_load(again.read_bytes())["names"] == [*NAMES, names[1]]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("frame", ["upright", "stored"])
def test_a_box_stays_on_its_object_in_a_turned_photo(tmp_path, orientation, frame):
    if frame == "stored" and orientation in (2, 3, 4):
        frame = "upright"  # the size cannot tell the two apart
    stored, exif = Image.new("RGB", SIZE), Image.Exif()
    stored.paste("white", (20, 10, 60, 50))
    exif[0x0112] = orientation
    stored.save(tmp_path / "a.png", exif=exif)
    seen = stored if frame == "stored" else ImageOps.exif_transpose(Image.open(tmp_path / "a.png"))
    image = {"id": 1, "file_name": "a.png", "width": seen.width, "height": seen.height}
    mark = {"image_id": 1, "bbox": [*seen.getbbox()[:2], 40, 40]}
    file = put(tmp_path / "boxes.json", {"images": [image], "annotations": [mark]})
    dataset = load("boxes", str(file), tmp_path)
    square = decode(ImageFile(dataset.hashes[0], dataset.entries[0].path), upright=True)
    assert np.abs(np.subtract(square.getbbox(), (4, 4, 44, 44))).max() <= 1


def test_annotations_without_boxes_are_of_whole_photos(tmp_path):
    document = json.loads((file := coco(tmp_path)).read_text())
    document["annotations"] = [{"id": 1, "image_id": "a", "category_id": 1}]
    table = startover.read_boxes(put(file, document))
    assert table["label"].fillna("").tolist() == ["fox", "", ""]
    assert set(table["box"]) == {"0.0000 0.0000 1.0000 1.0000"}


def test_a_photo_is_decoded_once_for_all_its_boxes_and_steps(tmp_path, monkeypatch):
    path, decoded, real = yolo(tmp_path), [], shown.as_shown
    for photo in tmp_path.rglob("*.jpg"):
        photo.write_bytes(photo.read_bytes() + b"no other test has these")
    monkeypatch.setattr(shown, "as_shown", lambda p, *a, **k: decoded.append(p) or real(p, *a, **k))
    with keeping(tmp_path / "kept", 32):
        dataset = load("boxes", str(path), tmp_path)
        for image, entry in zip(dataset.hashes, dataset.entries, strict=True):
            load_pixels(ImageFile(image, entry.path), 32, upright=True, whole=True)
    assert sorted(Path(each).name for each in decoded) == ["a.jpg", "b.jpg"]


@pytest.mark.parametrize(
    ("make", "file", "old", "new", "message"),
    [
        (yolo, "valid/labels/b.txt", "2 ", "9 ", r"b.txt, line 1,.*names no class 9"),
        (yolo, "valid/labels/b.txt", ".125", "25", "not pixels"),
        (yolo, "valid/labels/b.txt", " .2\n", "", "four numbers"),
        (yolo, "data.yaml", "names", "classes", "lacks 'names'"),
        (yolo, "data.yaml", "images", "none", "leads to no image"),
        (voc, "Annotations/b.xml", "xmax", "right", "b.xml.*bndbox"),
        (voc, "Annotations/b.xml", "</annotation>", "", "b.xml is not in Pascal"),
        (roboflow, "train/_annotations.coco.json", '"category_id": 3', '"category_id": 8', "id 8"),
        (roboflow, "train/_annotations.coco.json", "}]}", "", "coco.json is not in COCO"),
        (megadetector, "output.json", "camera", "elsewhere", "no box in a photo that exists"),
    ],
)
def test_a_mistake_is_named(tmp_path, make, file, old, new, message):
    path = make(tmp_path)
    put(tmp_path / file, (tmp_path / file).read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        startover.read_boxes(path)


@pytest.mark.parametrize(
    ("names", "photo", "found"),
    [
        (["siteA/1.jpg", "2.jpg"], "1.jpg", False),
        (["D:/all/siteA/1.jpg"], "siteB/1.jpg", False),
        (["D:/all/siteA/1.jpg", "D:/all/siteB/1.jpg"], "1.jpg", False),
        (["D:\\all\\siteA\\1.JPG", "D:/all/siteB/1.jpg"], "siteA/1.jpg", True),
        (["../../studio/upload/1/a.jpg"], "images/a.jpg", True),
        (["/data/local-files/?d=mine/my%20a.jpg"], "mine/my a.jpg", True),
    ],
)
def test_a_moved_photo_is_found_and_its_namesake_is_not(tmp_path, names, photo, found):
    path = str(put(tmp_path / photo))
    assert (Finder().find(names, tmp_path / "boxes.json")[0] == path) == found


@pytest.mark.parametrize(
    ("marks", "photos"), [("labels", "data"), ("Annotations/A", "JPEGImages/A")]
)
def test_vocs_files_may_lie_in_other_folders(tmp_path, marks, photos):
    voc(tmp_path / "usual")
    for old, new in ("Annotations", marks), ("JPEGImages", photos):
        shutil.copytree(tmp_path / "usual" / old, tmp_path / "own" / new)
    assert startover.read_boxes(tmp_path / "own" / Path(marks).parts[0])["box"].tolist() == PLACES


def test_class_folders_and_tables_are_no_boxes(tmp_path):
    (
        put(tmp_path / "cats/a.xml", "<annotation></annotation>"),
        put(tmp_path / "meta.xml", "<camera/>"),
    )
    table = put(tmp_path / "list.json", [{"path": "images/a.jpg", "label": "cat"}])
    assert not holds_boxes(tmp_path)
    assert not holds_boxes(table)


@pytest.mark.slow
def test_from_yolos_files_through_a_correction_to_an_export(tmp_path):
    """Three things in each photo. One of them has no name, and the others only at first."""
    rng, stripes = np.random.default_rng(0), np.arange(40) // 4 % 2
    looks = [np.outer(stripes, np.ones(40)), np.outer(np.ones(40), stripes), np.eye(40)]
    for photo in range(14):
        pixels, lines = rng.uniform(0, 60, (60, 180, 3)), []
        for place, kind in enumerate(rng.permutation(3)):
            pixels[10:50, 60 * place + 10 :][:, :40, kind] += 190 * looks[kind]
            lines += [f"{kind if photo < 6 else 2} {(place + 0.5) / 3} 0.5 0.22 0.66"] * (
                photo < 13
            )
        put(tmp_path / f"set/labels/{photo}.txt", "\n".join(lines))
        (tmp_path / "set/images").mkdir(exist_ok=True)
        Image.fromarray(pixels.astype("u1")).save(tmp_path / f"set/images/{photo}.png")
    file = put(tmp_path / "set/data.yaml", "train: images\nnames: [red, green, object]")
    small = ["backbone=vit_small_patch16_224.dino", "image_size=32", "discover_rounds=1"]
    command(tmp_path, "run", file, "--out", "out", "--classes", "3", "--config", *small)
    table = pd.read_csv(tmp_path / "out/predictions.csv")
    assert table["label"].fillna("").value_counts().to_dict() == {"red": 13, "green": 13, "": 13}
    assert pd.read_csv(tmp_path / "out/empty.csv")["path"].tolist() == [
        f"{tmp_path}/set/images/13.png"
    ]

    new, red = table[table["label"].isna()].iloc[0], table.query("label == 'red'").iloc[0]
    command(tmp_path, "name", "out", str(new["cluster"]), "blue")
    command(tmp_path, "exclude", "out", red["id"])
    command(tmp_path, "export", "out")
    exported = startover.read_boxes(tmp_path / "out/sorted/boxes/data.yaml")
    sizes = {
        each.name: len(list(each.iterdir())) for each in (tmp_path / "out/sorted/crops").iterdir()
    }
    assert (
        exported["label"].value_counts().to_dict() == sizes == {"red": 12, "green": 13, "blue": 13}
    )

    crop = max((tmp_path / "out/sorted/crops/blue").iterdir())
    assert "Put 2 images" in command(tmp_path, "label", "out", "red", crop, "set/images/0.png#1")
    file.write_text(file.read_text().replace("red, green", "green, red"))
    with pytest.raises(UserError, match="has another label for"):
        export(tmp_path / "out", None, copy=False)

    found = (
        startover.load(tmp_path / "out/model.safetensors", "cpu")
        .predict(file)
        .merge(table, on=["path", "box"])
    )
    assert found["cluster_x"].tolist() == found["cluster_y"].tolist()
    assert len(found) == 39
    boxes, stored = (
        startover.read_boxes(file)[:4],
        tmp_path / "out/results/data/discover/embeddings.parquet",
    )
    features = startover.embed(boxes, weights=tmp_path / "out/model.safetensors", device="cpu")
    np.testing.assert_allclose(
        features, np.stack(boxes.merge(pd.read_parquet(stored), on="id")["feature"]), atol=1e-4
    )


def test_the_enlarged_view_shows_the_box_in_its_photo(tmp_path):
    put(tmp_path / "train/images/a.jpg")
    dataset = load("boxes", str(yolo(tmp_path)), tmp_path)
    (tmp_path / "large").write_bytes(
        _large(ImageFile(dataset.hashes[0], dataset.entries[0].path))[0]
    )
    large, photo = (
        np.asarray(Image.open(p).convert("L"), int)
        for p in (tmp_path / "large", dataset.entries[0].path)
    )
    rows, columns = np.nonzero(np.abs(large - photo) > 60)
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == pytest.approx(
        (20, 10, 60, 40), abs=3
    )
