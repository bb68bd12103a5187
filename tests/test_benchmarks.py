"""Each benchmark's layout and split, on its real lists where we have them, and the downloads."""

import hashlib
import json
import os
import pickle
import shutil
import tarfile
import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat
from torchvision import datasets

from startover.datasets.benchmarks import cars, classes, cub
from startover.datasets.benchmarks.catalogue import BENCHMARKS, shortfall
from startover.datasets.benchmarks.download import download
from startover.datasets.entries import Sizes
from startover.errors import UserError
from startover.io.files import digest
from startover.runs.project import Project
from tests import published_lists
from tests.workspace import Workspace


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def lists(tmp_path_factory):
    return published_lists.write(tmp_path_factory.mktemp("lists"))


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(str(name))


def splits(listing):
    return Counter(entry.split for entry in listing.entries)


@pytest.mark.parametrize(
    ("layout", "labelled", "unlabelled", "old"),
    [
        ("cub", 1498, 4496, 100),
        ("scars", 2000, 6144, 98),
        ("aircraft", 1666, 5001, 50),
        ("pets", 942, 2738, 19),
    ],
)
def test_the_real_lists_give_the_published_split(lists, layout, labelled, unlabelled, old):
    listing = BENCHMARKS[layout].read(lists / layout)
    assert (splits(listing)["labelled"], splits(listing)["unlabelled"]) == (labelled, unlabelled)
    assert shortfall(layout, listing.sizes) is None
    names = {entry.label for entry in listing.entries if entry.split == "labelled"}
    assert len(names) == old
    assert {entry.label for entry in listing.entries if entry.split == "validation"} == names


def test_cars_labels_the_published_images_and_needs_no_test_split(lists, tmp_path):
    shutil.copytree(lists / "scars", tmp_path / "cars", ignore=lambda *_: [cars.TEST])
    listing = cars.read(tmp_path / "cars")
    lowest = sorted(entry.id for entry in listing.entries if entry.split == "labelled")[:5]
    assert lowest == [f"cars_train/{number:05}.jpg" for number in (4, 5, 8, 9, 12)]
    assert (splits(listing)["validation"], shortfall("scars", listing.sizes)) == (0, None)


def test_the_shipped_classes_are_the_published_ones():
    """The digests are of the lists of GCD and the Semantic Shift Benchmark."""
    shipped = [classes.CUB, classes.CARS, classes.AIRCRAFT, classes.IMAGENET_100]
    assert [digest(sorted(each)) for each in shipped] == [
        "95f29417d573",
        "b65c544176af",
        "5e1ba509abe5",
        "51e1dab8814d",
    ]


def test_herbarium_ranks_its_folders_as_text(tmp_path):
    touch(tmp_path, [f"small-train/{n}/{i}.jpg" for n in range(683) for i in range(2)])
    touch(tmp_path, [f"small-validation/{n}/0.jpg" for n in range(683)] + ["small-train/0/.a.jpg"])
    listing = BENCHMARKS["herbarium_19"].read(tmp_path)
    old = np.array(sorted(map(str, range(683))))[np.random.RandomState(0).choice(683, 341, False)]
    assert {entry.label for entry in listing.entries if entry.split == "validation"} == set(old)
    assert listing.sizes == (1366, 683, 683)


def test_imagenet_reads_a_flat_or_a_sorted_validation_folder_alike(tmp_path):
    names = [*sorted(classes.IMAGENET_100), "n00000001"]
    flat, nested = tmp_path / "flat", tmp_path / "nested"
    for folder in flat, nested:
        touch(folder, [f"train/{name}/{name}_{i}.JPEG" for name in names for i in (2, 10)])
    touch(nested, [f"val/{name}/{n:03}.JPEG" for n, name in enumerate(names)])
    touch(flat, [f"val/{n:03}.JPEG" for n in range(len(names))])
    read = BENCHMARKS["imagenet_100"].read
    with pytest.raises(UserError, match="unpacked devkit"):
        read(flat)
    devkit = flat / "ILSVRC2012_devkit_t12/data"
    devkit.mkdir(parents=True)
    synsets = np.array(list(enumerate(names[::-1], 1)), [("ILSVRC2012_ID", "O"), ("WNID", "O")])
    savemat(devkit / "meta.mat", {"synsets": synsets})
    answers = "\n".join(map(str, range(len(names), 0, -1)))
    (devkit / "ILSVRC2012_validation_ground_truth.txt").write_text(answers)
    first, second = (
        [(os.path.basename(e.id), *e[2:]) for e in read(f).entries] for f in (flat, nested)
    )
    assert first == second
    assert [row[0][-7:] for row in first[:2]] == ["10.JPEG", "_2.JPEG"]
    assert [row[2] for row in first if row[1] == "validation"] == names[:50]
    assert BENCHMARKS["imagenet_1k"].read(nested).sizes == (202, 101, 101)


def write_cifar100(folder):
    folder.mkdir()
    rng, names = np.random.default_rng(0), [f"class {n}" for n in range(100)]
    (folder / "meta").write_bytes(pickle.dumps({"fine_label_names": names}))
    for name, count in ("test", 100), ("train", 200):
        data = rng.integers(256, size=(count, 3072), dtype=np.uint8)
        batch = {"data": data, "fine_labels": [n % 100 for n in range(count)]}
        (folder / name).write_bytes(pickle.dumps(batch))
    return data


def test_cifar_keeps_its_pixels_and_runs_no_code(tmp_path):
    data = write_cifar100(tmp_path / "cifar")
    listing = BENCHMARKS["cifar100"].read(tmp_path / "cifar")
    assert splits(listing) == {"labelled": 80, "unlabelled": 120, "validation": 80}
    red, green, blue = Image.open(listing.entries[7].path).getpixel((5, 2))
    assert [red, green, blue] == data[7, 2 * 32 + 5 :: 1024].tolist()
    (tmp_path / "cifar/train").write_bytes(pickle.dumps(os.getcwd))
    with pytest.raises(UserError, match=r"train is no CIFAR file .*getcwd"):
        BENCHMARKS["cifar100"].read(tmp_path / "cifar")


def test_cifar10_takes_its_batches_in_order(tmp_path):
    (tmp_path / "batches.meta").write_bytes(pickle.dumps({"label_names": list("abcdefghij")}))
    for n, name in enumerate([*(f"data_batch_{n}" for n in range(1, 6)), "test_batch"]):
        batch = {"data": np.zeros((2, 3072), np.uint8), "labels": [n, (n + 5) % 10]}
        (tmp_path / name).write_bytes(pickle.dumps(batch))
    entries = BENCHMARKS["cifar10"].read(tmp_path).entries
    assert "".join(entry.label or entry.truth for entry in entries) == "afbgchdieja"


def test_an_incomplete_copy_is_refused_under_the_benchmarks_name_and_marked_under_another(tmp_path):
    write_cifar100(tmp_path / "cifar")
    copy = {"layout": "cifar100", "path": "cifar"}
    project = Project({"datasets": {"cifar100": copy, "part": copy}})
    with pytest.raises(UserError, match="not all of cifar100: it has 200 of 50,000 training"):
        project.asked("cifar100", "simgcd", {})
    part = project.facts("part")
    assert (part.benchmark, part.entropy_weight) == (None, 4)
    assert part.survey.shortfall.startswith("200 of 50,000")


def test_a_cut_off_cub_list_or_a_missing_image_is_refused(lists, tmp_path):
    for name in cub.LISTS:
        shutil.copyfile(lists / "cub" / name, tmp_path / name)
    with pytest.raises(UserError, match="lists files that cannot be read"):
        Project({"datasets": {"cub": {"path": str(tmp_path)}}}).facts("cub")
    (tmp_path / "train_test_split.txt").write_text("1 0\n")
    with pytest.raises(UserError, match=r"train_test_split\.txt does not agree .* image 2"):
        cub.read(tmp_path)


@pytest.mark.parametrize("name", ["scars", "imagenet_100", "imagenet_1k", "herbarium_19"])
def test_without_a_public_download_the_error_says_what_to_get(name):
    with pytest.raises(UserError, match=r"is not at /.*/data/.* Get \S+\.(tar|tgz)"):
        Project({}).must_download(name)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Packs a folder, and returns its address on a server of our own, and its MD5 sum."""
    (site := tmp_path / "site").mkdir()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)
    )
    threading.Thread(target=server.serve_forever).start()

    def pack(folder):
        with tarfile.open(archive := site / f"{folder.name}.tgz", "w:gz") as tar:
            tar.add(folder, folder.name)
        address = f"http://127.0.0.1:{server.server_port}/{archive.name}"
        return address, hashlib.md5(archive.read_bytes()).hexdigest()

    yield pack
    server.shutdown()
    server.server_close()


def write_cub(folder):
    """As many images as CUB has, of which four differ."""
    (folder / "images").mkdir(parents=True)
    keys = range(1, 11_789)
    for key in keys:
        if key <= 4:
            Image.new("L", (8, 8), key).save(folder / f"images/{key}.jpg")
        else:
            os.link(folder / f"images/{key % 4 + 1}.jpg", folder / f"images/{key}.jpg")
    columns = [(f"{k}.jpg", k % 200 + 1, int(k <= 5994), f"bird{k}") for k in keys]
    for name, column in zip(cub.LISTS, zip(*columns, strict=True), strict=True):
        values = column[:200] if name == "classes.txt" else column
        (folder / name).write_text("".join(f"{k} {value}\n" for k, value in enumerate(values, 1)))
    return folder


@pytest.mark.slow
def test_an_absent_benchmark_is_fetched_and_the_run_goes_on(tmp_path, serve):
    url, md5 = serve(write_cub(tmp_path / "CUB_200_2011"))
    work = Workspace(tmp_path / "clone")
    work.folder.mkdir()
    work.configure(benchmarks={"cub": {"url": url, "md5": "0" * 32}}, datasets={})
    failed = work.attempt("cub/manifest.parquet")
    assert failed.returncode != 0
    assert f"Cannot get cub from {url}" in failed.stdout
    assert not list(work.folder.glob("data/*"))

    work.configure(benchmarks={"cub": {"url": url, "md5": md5}}, datasets={}, baseline_epochs=1)
    assert "download" in work.attempt("cub/simgcd_sel/acc.json", "--dry-run").stdout
    result = work.attempt("cub/simgcd/acc.json")
    assert result.returncode == 0, result.stdout
    assert "bank: 8 of 8 views are new" in result.stdout
    assert [path.name for path in work.folder.glob("data/*")] == ["CUB_200_2011"]

    assert (
        json.loads((work.folder / "results/cub/simgcd/acc.json").read_text())["benchmark"] == "cub"
    )

    shutil.rmtree(work.folder / "data")
    assert work.attempt("cub/manifest.parquet").returncode == 0
    assert (
        len(pd.read_parquet(work.folder / "results/cub/manifest.parquet").query("not held_out"))
        == 5994
    )


def test_torchvision_fetches_and_only_a_whole_benchmark_is_put_in_place(
    tmp_path, serve, monkeypatch
):
    source = tmp_path / "fgvc-aircraft-2013b"
    touch(source, [f"data/images/{n}.jpg" for n in range(5)])
    (source / "data/images_variant_trainval.txt").write_text("0 A 1\n1 A 1\n2 F/A-18\n3 F/A-18\n")
    (source / "data/images_variant_test.txt").write_text("4 A 1\n")
    (source / "data/variants.txt").write_text("A 1\nF/A-18\n")
    monkeypatch.setattr(datasets.FGVCAircraft, "_URL", serve(source)[0])
    fetch = partial(download, "aircraft", tmp_path / "data/planes", tmp_path, None, None)
    with pytest.raises(UserError, match="it holds 4 of 6,667 training images"):
        fetch()
    assert not list(tmp_path.glob("data/*"))
    monkeypatch.setitem(
        BENCHMARKS, "aircraft", BENCHMARKS["aircraft"]._replace(sizes=Sizes(4, 1, 2))
    )
    fetch()
    assert (tmp_path / "data/planes/data/images/4.jpg").exists()
