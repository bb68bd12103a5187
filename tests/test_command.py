"""The `startover` command as a user meets it: installed from a wheel, on a folder of photos."""

import copy
import io
import os
import shutil
import signal
import socket
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import psutil
import pytest
from PIL import Image

from startover.cli import presets
from startover.curation.folder import among_images
from tests import browser
from tests.workspace import ROOT, Workspace

NASTY = "=<img src=x onerror=alert(1)>\"{a}'$(touch pwned)"
SMALL = ["backbone=vit_small_patch16_224.dino", "image_size=32", "views=2", "device=cpu"]
SMALL += ["discover_rounds=1"]
SMALL += ["baseline_epochs=20", "retrain_epochs=2", "rounds=1", "round_epochs=1"]
RUN = ("run", "my photos", "--cores", "1")
OUT = "my photos-startover"


def pip(*words):
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([sys.executable, "-m", "pip", *map(str, words), *options], check=True)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder that holds the wheel and the package from it, in front of the checkout's."""
    folder = tmp_path_factory.mktemp("installed")
    pip("wheel", ROOT, "--wheel-dir", folder)
    pip("install", next(folder.glob("*.whl")), "--target", folder / "site")
    return folder


class User:
    def __init__(self, folder, site):
        self.folder, self.out, self.program = folder, folder / OUT, site / "bin/startover"
        self.options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}

    def __call__(self, *words, fails=False):
        result = subprocess.run([self.program, *words], capture_output=True, **self.options)
        assert (result.returncode != 0) == fails, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result.stderr if fails else result.stdout

    def predictions(self):
        return pd.read_parquet(self.out / "predictions.parquet")

    def photos(self):
        return sorted((p, p.stat().st_mtime_ns) for p in (self.folder / "my photos").rglob("*"))


@pytest.fixture(scope="module")
def user(tmp_path_factory, installed):
    """After a first run, which was interrupted once."""
    work = Workspace(tmp_path_factory.mktemp("it's")).populate()
    for path, label, _ in work.rows().itertuples(index=False):
        place = work.photos / {"": "Unsorted", "007": "007", "{six}": f"a/{NASTY}"}[label]
        place.mkdir(parents=True, exist_ok=True)
        (work.photos / path).rename(place / path)
    (work.photos / "Unsorted/<b>broken.jpg").write_text("no picture")
    user = User(work.folder, installed / "site")
    user.before = user.photos()
    with subprocess.Popen(
        [user.program, *RUN, "--config", *SMALL],
        stdout=subprocess.PIPE,
        start_new_session=True,
        **user.options,
    ) as run:
        user.first = ""
        for line in run.stdout:
            user.first += line
            if "training, round 1:" in line:
                user.second_run = user(*RUN, fails=True)
                os.killpg(run.pid, signal.SIGKILL)
                break
    user.said = user(*RUN)
    return user


def test_a_git_url_installs_what_the_wheel_holds(installed, tmp_path):
    shutil.copytree(
        ROOT,
        tmp_path / "repository",
        symlinks=True,
        ignore=shutil.ignore_patterns(".*", "results", "data", "__pycache__"),
    )
    commit = "git init -q && git add -A && git -c user.name=t -c user.email= commit -qm all"
    subprocess.run(commit, shell=True, cwd=tmp_path / "repository", check=True)
    pip("install", f"git+file://{tmp_path}/repository", "--target", tmp_path / "site")
    wheel = zipfile.ZipFile(next(installed.glob("*.whl")))
    names = [
        name for name in wheel.namelist() if name.startswith("startover/") and "pycache" not in name
    ]
    assert "startover/_home/workflow/rules/selection.smk" in names
    assert all((tmp_path / "site" / name).read_bytes() == wheel.read(name) for name in names)
    assert "demo" in User(tmp_path, tmp_path / "site")("--help")


def test_a_run_says_what_it_will_do_and_resumes(user):
    assert "The known classes, and their labelled images: 007 (7), a/" in user.first
    for words in "broken.jpg: not an image", "Expect about", "GB of disk", "first rough grouping":
        assert words in user.first
    assert "discover does not use baseline_epochs, retrain_epochs" in user.first
    assert "Another run is at work" in user.second_run
    assert "looking at the images" not in user.said
    assert "Accuracy" not in user.said
    assert "An image of a known class gets its right name" in user.said
    assert user.photos() == user.before
    assert not list(user.folder.rglob("pwned"))
    copies = list(user.out.rglob("model.safetensors"))
    assert len({path.stat().st_ino for path in copies if path.stat().st_size > 50e6}) == 1


def test_the_tables_hold_every_file(user):
    table = pd.read_csv(user.out / "predictions.csv", dtype=str)
    assert len(table) == 67
    assert set(table["label"].dropna()) == {"007", f"a/{NASTY}"}
    assert table["label"].isna().any()
    left_out = pd.read_csv(user.out / "unreadable.csv")["path"].map(os.path.basename)
    assert sorted(left_out) == ["<b>broken.jpg", "list.csv"]


def test_the_report_works_offline_and_shows_names_as_text(user):
    with browser.opened(user.out / "report.html") as page:
        text = page.inner_text("main")
        for words in (
            NASTY,
            "<b>broken.jpg",
            "nearest known class",
            "Doubtful",
            "Loss in the rounds",
        ):
            assert words in page.text_content("main")
        assert "hidden labels" not in text
        found = user.predictions().query("split == 'unlabelled'")
        cluster = found.loc[found["label"].isna(), "cluster"].mode()[0]
        members = found[found["cluster"] == cluster]
        for kind, expected in members.groupby(
            members["doubtful"].map({True: "doubtful", False: "typical"})
        ):
            shown = page.locator(f"#cluster-{cluster} .{kind} img").evaluate_all(
                "all => all.map(i => i.alt)"
            )
            assert 0 < len(shown) == len(set(shown) & set(expected["id"]))
        assert page.locator(".map circle").count() == 67


def assert_predicts_as_the_run_did(user, model):
    table = pd.read_csv(io.StringIO(user("predict", model, "my photos/Unsorted")))
    assert table["problem"].count() == 1
    both = table.merge(user.predictions(), on="path")
    assert len(both) == 53
    assert both["cluster_x"].tolist() == both["cluster_y"].tolist()
    assert both["label_x"].fillna("").tolist() == both["label_y"].fillna("").tolist()
    np.testing.assert_allclose(both["confidence_x"], both["confidence_y"], atol=1e-3)


def test_the_model_alone_gives_the_runs_predictions(user, tmp_path):
    assert_predicts_as_the_run_did(
        user, shutil.copy(user.out / "model.safetensors", tmp_path / "m")
    )
    assert "not a whole model" in user("predict", "tiny.yaml", "my photos", fails=True)


def test_exports_stay_in_their_folder_and_replace_nothing_of_the_users(user):
    for _ in range(2):
        user("export", OUT)
    links = [path for path in (user.out / "sorted").glob("*/*") if path.is_symlink()]
    assert sorted(str(link.resolve()) for link in links) == sorted(user.predictions()["path"])
    links[0].rename(links[-1].with_name("moved by hand"))
    assert "would replace" in user("export", OUT, f"{OUT}/sorted", fails=True)
    assert "sorted-2" in user("export", OUT)
    user("export", OUT, "copies", "--copy")
    assert (
        sum(p.is_file() and not p.is_symlink() for p in (user.folder / "copies").glob("*/*")) == 67
    )
    assert "among your images" in user("export", OUT, "my photos/sorted", fails=True)


def test_snakemakes_own_report_works(user):
    target = ["results/my-photos/discover/report.html", "-s", ROOT / "Snakefile", "-d", user.out]
    options = [
        "--configfile",
        user.out / "settings.yaml",
        "--report",
        user.folder / "workflow.html",
    ]
    subprocess.run([sys.executable, "-m", "snakemake", *target, *options], check=True)
    assert "report.html" in (user.folder / "workflow.html").read_text()


def test_the_papers_method_shows_its_selections_and_its_model_predicts(user, tmp_path):
    paper = copy.copy(user)
    paper.out = shutil.copytree(user.out, tmp_path / "paper", symlinks=True)
    paper(
        *RUN,
        "--out",
        paper.out,
        "--method",
        "SimGCD_sel",
        "--config",
        "entropy_weight=2",
        "baseline_epochs=40",
        "retrain_epochs=20",
    )
    with browser.opened(paper.out / "report.html") as page:
        assert all(words in page.text_content("main") for words in ("(ω)", "Training loss"))
        assert page.locator(".selected b.on").count() > 0
    assert_predicts_as_the_run_did(paper, paper.out)


def test_naming_correcting_and_adding_repeat_only_the_training_and_the_new_views(user):
    found = user.predictions()
    cluster = found.loc[found["label"].isna(), "cluster"].mode()[0]
    named = found.query(
        "cluster == @cluster and not doubtful and not id.str.contains('{0}', regex=False)"
    )["id"]
    other = found.query("cluster != @cluster and split == 'unlabelled'")["id"].iloc[0]
    named, outlier = named[1:], named.iloc[0]
    user("label", OUT, "007", f"my photos/{other}", outlier)
    before = found.set_index("id")["cluster"]
    for spelling in "wolf", "=fox", "=FOX":
        user("name", OUT, str(cluster), spelling)
    assert "holds no result" in user(
        "name", f"{OUT}/results/my-photos/kmeans", "3", "x", fails=True
    )
    assert "'=fox" in (user.out / "corrections.csv").read_text()
    Image.new("L", (8, 8), 99).save(user.folder / "my photos/added.png")
    said = user(*RUN, "--classes", "3")
    assert said.count("1 of 66 views are new") == 2
    labels = user.predictions().query("split == 'labelled'").set_index("id")["label"]
    assert set(labels[named]) == {"=fox"}
    assert labels[other] == labels[outlier] == "007"
    after = user.predictions().set_index("id")["cluster"]
    assert set(after[named]) == {cluster}
    assert after[labels.index[0]] == before[labels.index[0]]


def test_correcting_and_running_again_does_not_grow_the_folder(user):
    def size():
        files = {
            p.stat().st_ino: p.stat().st_size for p in user.out.rglob("*") if not p.is_symlink()
        }
        return sum(files.values())

    first = size()
    for image in user.predictions().query("split == 'unlabelled'")["id"][:2]:
        user("label", OUT, "007", image)
        user(*RUN)
    assert size() < 1.005 * first
    assert not list(user.out.glob("predictions-edited*"))
    assert "Freed 0.0 MB" in user("clean", OUT)


def test_a_read_only_home_and_a_refusing_proxy_end_in_a_sentence(user):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{closed.getsockname()[1]}"
        own = {"HOME": "/proc/sys", "HTTPS_PROXY": proxy, "https_proxy": proxy, "no_proxy": ""}
        homeless = copy.copy(user)
        kept = {
            k: v for k, v in user.options["env"].items() if not k.startswith(("XDG", "HF_", "NO_"))
        }
        homeless.options = user.options | {"env": kept | own}
        said = homeless(*RUN, "--out", "homeless", "--config", *SMALL, fails=True)
    assert "Cannot download 'vit_small_patch16_224.dino' from huggingface.co" in said


def test_ending_the_command_ends_its_workflow(user):
    words = [user.program, *RUN, "--config", "discover_rounds=20"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, **user.options) as run:
        assert any("training, round 1" in line for line in run.stdout)
        jobs = psutil.Process(run.pid).children(recursive=True)
        run.terminate()
    assert len(jobs) > 1
    left = psutil.wait_procs(jobs, timeout=10)[1]
    assert [job for job in left if job.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "There is no folder or file"),
        (["my photos", "--out", "my photos/007/results"], "lies among your images"),
        (["my photos", "--out", "."], "holds other files"),
        (["my photos/a", "--out", "other", "--method", "simgcd"], "has no unlabelled image"),
        (["my photos/a", "--out", OUT], "has the results for"),
        (["my photos", "--classes", "many"], "classes must be"),
        (["my photos", "--method", "magic"], "method must be discover, "),
    ],
)
def test_a_mistake_is_named(user, words, message):
    assert message in user("run", *words, fails=True)


def test_a_link_does_not_hide_that_a_folder_lies_among_the_images(tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "link").symlink_to("photos")
    images = [str(tmp_path / "photos/a.jpg")]
    assert among_images(tmp_path / "link/out/deeper", tmp_path / "list.csv", images)
    assert not among_images(tmp_path / "out", tmp_path / "list.csv", images)


def test_the_settings_suit_the_machine_and_the_data():
    laptop, large = (presets.choose(n, gpu=False, free_bytes=10**12) for n in (1_000, 100_000))
    assert large["image_size"] < laptop["image_size"]
    assert large["baseline_epochs"] < laptop["baseline_epochs"]
    views = [
        presets.choose(10**4, gpu=True, free_bytes=free)["views"]
        for free in (10**12, 3 * 10**10, 10**9)
    ]
    assert views == [8, 7, "live"]
