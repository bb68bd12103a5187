"""Photos and folders as they really are."""

import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image
from pillow_heif import register_heif_opener

from startover.curation.export import plain_name
from startover.datasets.survey import load
from startover.errors import UserError
from startover.io.files import content_hash
from startover.io.images import ImageFile, decode, load_pixels
from startover.runs.project import Project
from startover.stages import images

register_heif_opener()
GREY = np.kron([[40, 120], [200, 250]], np.ones((24, 40))).astype(np.uint8)
PICTURE = Image.fromarray(GREY).convert("RGB")


def file_of(path):
    return ImageFile(content_hash(path.read_bytes()), str(path))


def turned(path, form):
    (exif := Image.Exif())[0x0112] = 6
    PICTURE.transpose(Image.Transpose.ROTATE_90).save(path, form, exif=exif.tobytes())


def see_through(path):
    """Black, and as opaque as the picture is dark: on white, that is the picture."""
    Image.fromarray(np.dstack([0 * GREY, 255 - GREY])).save(path, "PNG")


WAYS = {
    "turned JPEG": lambda path: turned(path, "JPEG"),
    "turned HEIC": lambda path: turned(path, "HEIF"),
    "turned WebP": lambda path: turned(path, "WEBP"),
    "grey": lambda path: PICTURE.convert("L").save(path, "JPEG"),
    "CMYK": lambda path: PICTURE.convert("CMYK").save(path, "JPEG"),
    "palette GIF": lambda path: PICTURE.save(path, "GIF"),
    "transparent": see_through,
    "16-bit PNG": lambda path: Image.fromarray(GREY.astype("u2") * 257).save(path, "PNG"),
    "16-bit PGM": lambda path: Image.fromarray(GREY.astype("u2") * 257).save(path, "PPM"),
    "12-bit TIFF": lambda path: Image.fromarray(GREY.astype("u2") * 16).save(path, "TIFF"),
    "float TIFF": lambda path: Image.fromarray(GREY.astype("f4") / 255).save(path, "TIFF"),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_kind_of_file_named_jpg_gives_the_same_picture(tmp_path, way):
    WAYS[way](path := tmp_path / "a.jpg")
    pixels = np.asarray(decode(file_of(path), upright=True), float)
    assert np.abs(pixels - np.asarray(PICTURE)).mean() < 2


@pytest.mark.parametrize("size", [(1, 1), (1, 9000), (9000, 2), (3000, 2000)])
def test_any_shape_gives_a_small_array(tmp_path, size):
    Image.new("RGB", size, "red").save(path := tmp_path / "a.jpg")
    shape = load_pixels(file_of(path), 28, upright=True).shape
    assert min(shape[:2]) == 32
    assert max(shape[:2]) <= 8 * 32


def write_huge(path):
    """A header that promises 400 megapixels, and no pixels."""
    header = b"IHDR" + struct.pack(">IIBBBBB", 20_000, 20_000, 8, 0, 0, 0, 0)
    chunks = (
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c))
        for c in (header, b"IDAT")
    )
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


def write_photos(folder, *names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), number).save(folder / name, "PNG")


def labels(dataset):
    return {entry.id: entry.label for entry in dataset.entries}


def test_a_messy_folder_loses_nothing_silently(tmp_path):
    root = tmp_path / "photos"
    expected = {
        'fruit/cafe\u0301 {1}/it\'s "a".JPG': "fruit/caf\u00e9 {1}",
        "fruit/no extension": "fruit",
        "007/one.2024": "007",
        "Unlabeled/trip/a.png": None,
        "loose.png": None,
    }
    write_photos(
        root, *expected, ".hidden/a.png", "__MACOSX/007/b.png", "007/._one.png", "007/Thumbs.db"
    )
    write_photos(root, os.fsdecode(b"007/\xff.png"))
    (root / "empty").mkdir()
    (root / "fruit/loop").symlink_to(root)
    (root / "0 alias").symlink_to(root / "fruit")
    (root / "fruit/gone.jpg").symlink_to(root / "nowhere")
    (root / "fruit/notes.txt").write_text("text")
    (root / "fruit/empty.jpg").touch()
    (root / "fruit/cut.png").write_bytes((root / "loose.png").read_bytes()[:45])
    write_huge(root / "fruit/huge.png")
    os.mkfifo(root / "fruit/pipe.jpg")
    dataset = load("folders", str(root), tmp_path)
    assert labels(dataset) == expected
    assert {os.path.basename(path): cause[:22] for path, cause in dataset.skipped} == {
        "\ufffd.png": "its name is not UTF-8",
        "loop": "a link to a folder tha",
        "0 alias": "a link to a folder tha",
        "gone.jpg": "No such file or direct",
        "notes.txt": "a .txt file is no imag",
        "empty.jpg": "not an image in a form",
        "cut.png": "image file is truncate",
        "huge.png": "larger than the limit ",
        "pipe.jpg": "not a file",
    }


def test_hiding_labels_makes_half_the_classes_new_and_halves_the_others(tmp_path):
    write_photos(tmp_path / "p", *(f"{name}/{n}.png" for name in "abcdef" for n in range(5)))
    choices = set()
    for seed in range(3):
        entries = load("folders", str(tmp_path / "p"), tmp_path, hide=0.5, split_seed=seed).entries
        assert all([e.label, e.truth].count(e.id[0]) == 1 for e in entries)
        shown = sorted(entry.label for entry in entries if entry.label)
        assert [shown.count(name) for name in set(shown)] == [3, 3, 3]
        choices.add(frozenset(shown))
    assert len(choices) > 1


def test_corrections_replace_labels_and_a_doubtful_one_is_refused(tmp_path):
    write_photos(tmp_path / "p", "cat/a.png", "cat/b.png", "c.png", "d.png")

    def corrected(text, **options):
        (file := tmp_path / "fix.csv").write_text(text)
        return load("folders", str(tmp_path / "p"), tmp_path, corrections=str(file), **options)

    found = corrected("Path;Label\ncat/a.png;\np/c.png;x\np/c.png;NA\nd.png;'=1\nmoved.png;x\n")
    assert labels(found) == {"c.png": "NA", "cat/a.png": None, "cat/b.png": "cat", "d.png": "=1"}
    assert found.skipped == [("moved.png", "fix.csv names it, but the dataset has no such image")]
    hidden = corrected("path,label\nc.png,dog\nd.png,dog\n", hide=0.5)
    assert len(list(filter(None, labels(hidden).values()))) == 1
    assert labels(corrected("path,label\nc.png,Cat\n"))["c.png"] == "cat"


def test_a_benchmark_with_an_unreadable_image_stops(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_photos(
        tmp_path / "h",
        *(f"small-{s}/{c}/{n}.png" for s in ("train", "validation") for c in "ab" for n in "12"),
    )
    (tmp_path / "h/small-train/b/1.png").write_text("no picture")
    location = (
        Project({"datasets": {"h": {"layout": "herbarium_19", "path": "h"}}}).facts("h").location
    )
    with pytest.raises(UserError, match=r"b/1\.png: not an image"):
        images.run(out=tmp_path, location=location, data={})


def test_a_label_becomes_one_distinct_folder_name():
    taken = set()
    texts = ["../../x", "..", "/etc", "a/b", "Cat", "cat", "é" * 300, "a\\b\0"]
    names = [plain_name(text, taken) for text in texts]
    assert names == ["x", "_", "etc", "a - b", "Cat", "cat (5)", "é" * 100, "a_b_"]
