"""The Slurm profile on a real Slurm that pre-empts and forgets jobs, and has an old driver."""

import os
import shlex
import sys

import pytest

from tests.test_drivers import CHOOSE, old_driver, without_gpu
from tests.test_slurm import need_slurm, run
from tests.workspace import ROOT

pytestmark = [without_gpu, pytest.mark.slow]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    need_slurm()
    folder, scripts = tmp_path_factory.mktemp("mishaps"), ROOT / "tests/slurm"
    driver = [f"{name}={value}" for name, value in old_driver(folder / "driver").items()]
    command = shlex.join(["env", *driver, "SLURM_JOB_GPUS=0", sys.executable, "-c", CHOOSE])
    (folder / "choose.sh").write_text(command)
    more = {"MIN_JOB_AGE": "2", "CHOOSE_ON_AN_OLD_DRIVER": f"bash {folder}/choose.sh"}
    run(folder, scripts / "cluster.sh", scripts / "mishaps.sh", "preempted")
    run(folder, scripts / "cluster.sh", scripts / "mishaps.sh", **more)
    return folder


def attempts(folder, kind):
    return len((folder / kind / "attempts").read_text().split())


def test_a_job_that_is_pre_empted_without_requeueing_is_submitted_again(folder):
    assert attempts(folder, "preempted") == 2
    assert "is PREEMPTED" in (folder / "preempted.txt").read_text()


def test_a_forgotten_job_counts_as_done_only_if_it_succeeded(folder):
    assert (attempts(folder, "succeeding"), attempts(folder, "failing")) == (1, 2)
    assert "Slurm has forgotten the job" in (folder / "failing.txt").read_text()


def test_an_interrupted_job_with_a_new_checkpoint_goes_on_without_a_retry(folder):
    assert attempts(folder, "interrupted") == 2
    assert (folder / "interrupted/done").exists()


def test_a_wrong_build_of_torch_stops_the_run_at_the_first_attempt_with_its_remedy(folder):
    assert attempts(folder, "mismatched") == 1
    assert "make install FAISS=gpu CUDA=12" in (folder / "mismatched.txt").read_text()


def test_no_further_job_goes_to_a_node_that_has_failed(folder):
    excluded = (folder / "stranded/excluded").read_text().split()
    assert excluded == ["ExcNodeList=(null)", "ExcNodeList=(null)", "ExcNodeList=frail"]


def test_squeue_is_asked_for_the_users_jobs_and_ever_less_often(folder):
    asked = [line.split() for line in (folder / "asked.txt").read_text().splitlines()]
    assert all(f"--user={os.getuid()}" in words for words in asked)
    first, second, third, fourth = (float(words[0]) for words in asked[:4])
    assert fourth - third > 1.1 * (second - first)
