"""Files that earlier commits really wrote still open. See tests/data/README.md."""

import io
import os
import re
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import startover as library
from startover.cli.summary import summarise
from startover.clustering.prototypes import classify
from startover.curation.curated import Curated
from tests import system
from tests.workspace import JOB, ROOT

pytestmark = pytest.mark.slow
FOLDER = "photos-startover"


@pytest.fixture
def old(tmp_path):
    with tarfile.open(ROOT / "tests/data/earlier-versions.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "example"


def startover(old, *words, program="startover"):
    """The folder holds absolute paths, so the command sees it at the place where it was made."""
    system.need(
        "the old folder's place", "mount", "unshare", namespaces=["--mount", "--map-root-user"]
    )
    command = shlex.join([sys.executable, "-m", program, *words])
    script = f"mount --bind {shlex.quote(str(old.parent))} /mnt && cd /mnt/example && {command}"
    own = {"HF_HOME": "/mnt/example/hub", "HF_HUB_OFFLINE": "1", "PYTHONPATH": str(ROOT / "src")}
    isolated = ["unshare", "--mount", "--map-root-user", "sh", "-c", script]
    run = subprocess.run(isolated, env=os.environ | own, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout + run.stderr * (program != "startover")


@pytest.mark.parametrize(
    ("model", "number"),
    [
        ("format-1.safetensors", 1),
        (f"{FOLDER}/model.safetensors", 2),
        ("folder-0.5/model.safetensors", 3),
    ],
)
def test_a_model_predicts_as_it_did(old, model, number):
    found = pd.read_csv(io.StringIO(startover(old, "predict", model, "photos/unsorted")))
    expected = pd.read_csv(old / f"format-{number}.csv")
    assert expected["cluster"].nunique() > 1
    assert_frame_equal(found[list(expected)], expected, atol=2e-4)


def test_the_first_tables_open(old):
    assert "Accuracy: All" in summarise(old / "first/results/tiny/simgcd_sel")


def test_a_folder_exports_runs_again_with_its_corrections_and_its_bank_and_is_cleaned(old):
    folder = old / FOLDER
    (bank,) = folder.glob("results/_banks/test_vit*")
    assert "Linked 40 images" in startover(old, "export", FOLDER)
    results = {path: path.read_bytes() for path in folder.glob("results/photos/discover/*")}
    assert "MB of step folders of version 0.3" in startover(old, "clean", FOLDER)
    assert results == {path: path.read_bytes() for path in results}
    assert bank.exists()

    said = startover(old, "run", "photos")
    assert said.count("0 of 40 views are new") == 2
    labelled = pd.read_parquet(folder / "predictions.parquet").query("split == 'labelled'")
    assert [Path(id_).stem for id_ in labelled.query("label == 'four'")["id"]] == [
        "4-0",
        "4-1",
        "4-2",
    ]
    assert not list(folder.glob("predictions-edited*"))
    assert "MB of banks that no result uses" in startover(old, "clean", FOLDER)
    assert not bank.exists()
    assert "views are new" not in startover(old, "run", "photos")


def test_an_earlier_model_gives_its_trained_features_in_embed(old):
    file, paths = old / "format-1.safetensors", sorted(old.glob("photos/unsorted/*"))
    features, model = library.embed(paths, weights=file, device="cpu"), library.load(file, "cpu")
    clusters, confidence = classify(features, model.head[""])
    expected = pd.read_csv(old / "format-1.csv")
    assert clusters.tolist() == expected["cluster"].tolist()
    assert confidence == pytest.approx(expected["confidence"], abs=2e-4)


def test_the_steps_of_0_5_are_taken_over_and_touch_keeps_their_trainings(old):
    results, own = (
        old / "folder-0.5/results/photos",
        "folder-0.5/.snakemake/startover/settings.json",
    )
    words = ["results/photos/discover/model.safetensors", "-s", str(ROOT / "Snakefile"), "-c1"]
    words += ["-d", "folder-0.5", "--configfile", own, "--config", "framing=centre"]
    tables = {
        path: pd.read_parquet(path) for path in results.glob("discover/**/predictions.parquet")
    }
    startover(old, *words, "--touch", program="snakemake")
    jobs = set(re.findall(JOB, startover(old, *words, program="snakemake")))
    assert "pack" in jobs
    assert not jobs & {"bank", "pretrained", "group", "adapt"}
    assert len(tables) == 4
    for path, table in tables.items():
        assert_frame_equal(pd.read_parquet(path), table)


def test_a_folder_of_0_5_keeps_its_corrections_and_numbers(old):
    folder, columns = old / "folder-0.5", ["id", "cluster", "label", "split", "source"]
    expected = pd.read_parquet(folder / "predictions.parquet")[columns]
    files = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    assert_frame_equal(Curated(folder).look().table[columns], expected)
    assert files == {path: path.stat().st_mtime_ns for path in folder.rglob("*")}

    typed = (folder / "predictions.csv").read_text().replace("4-8.png,4,,", "4-8.png,4,four,")
    (folder / "predictions.csv").write_text(typed)
    assert "Took back: Put 1 image into 'four', as typed" in startover(old, "undo", "folder-0.5")
    assert "'six', with 10 images, is now called '6'" in startover(old, "undo", "folder-0.5")
    startover(old, "redo", "folder-0.5")
    assert "The run moved" in startover(old, "run", "photos", "--out", "folder-0.5")
    said = expected.dropna(subset="source")
    assert_frame_equal(
        said[["id"]].merge(Curated(folder).look().table[columns]), said.reset_index(drop=True)
    )
