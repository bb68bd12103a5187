"""Sharing GPUs, and asking for them. The locks are real; no GPU is needed for that."""

import errno
import fcntl
import inspect
import os
import subprocess
import sys

import faiss
import numpy as np
import pytest

from startover.cli.driver import driving
from startover.errors import UserError
from startover.runs import resources
from startover.runtime import gpus
from startover.selection import neighbours
from tests.test_paper import benchmark
from tests.workspace import ROOT

CLAIM = """
import logging, sys
from startover.runtime import gpus
logging.basicConfig(level="INFO", stream=sys.stdout, format="%(message)s")
print(gpus.claim(int(sys.argv[1]), 3), flush=True)
input()
"""


def test_jobs_get_different_gpus_and_wait_for_a_free_one(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT / "src")}
    jobs = []

    def start(wanted):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        jobs.append(
            subprocess.Popen([sys.executable, "-c", CLAIM, wanted], env=environment, **pipes)
        )
        return jobs[-1].stdout.readline().strip()

    try:
        assert [start("1"), start("1"), start("2")] == ["[0]", "[1]", "waiting for a free GPU"]
        jobs[0].kill()
        assert jobs[2].stdout.readline().strip() == "[0, 2]"
    finally:
        for job in jobs:
            job.kill()
            job.communicate()


def test_a_file_system_without_locks_stops_nothing(tmp_path, monkeypatch):
    def refuse(file, operation):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", refuse)
    assert gpus.claim(2, 3) == [0, 1]
    gpus.release()
    with driving(tmp_path, tmp_path / "settings.yaml", 1) as driver:
        assert driver.folder == tmp_path


def test_a_search_beyond_the_gpus_limit_on_k_gives_the_same_answer(monkeypatch):
    """A stand-in for faiss's GPU index, which refuses a large k as the real one does."""
    asked, real = [], faiss.index_cpu_to_gpus_list

    class Limited:
        def __init__(self, index, **options):
            inspect.signature(real).bind(index, **options)
            self.index, self.add = index, index.add

        def search(self, queries, k):
            asked.append(k)
            assert k <= neighbours.GPU_MAX_K
            return self.index.search(queries, k)

    features = np.random.default_rng(0).normal(size=(90, 8)).astype("f4")
    features[:50] = features[0]  # duplicates, which push the query out of its own candidates
    expected = neighbours.nearest_neighbours(features, 5, gpu=False)
    monkeypatch.setattr(neighbours, "GPU_MAX_K", 20)
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 1)
    monkeypatch.setattr(faiss, "index_cpu_to_gpus_list", Limited)
    monkeypatch.setattr(gpus, "cards", lambda: ["a card"])
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    np.testing.assert_equal(tuple(neighbours.nearest_neighbours(features, 5)), tuple(expected))
    assert asked == [14]
    assert expected.rows[49].tolist() == [0, 1, 2, 3, 4]


def test_the_search_without_faiss_gives_the_same_answer(monkeypatch):
    features = np.random.default_rng(0).integers(1, 4, size=(200, 4)).astype("f4")  # many ties
    expected = neighbours.nearest_neighbours(features, 7)
    monkeypatch.setattr(neighbours, "faiss", None)
    np.testing.assert_equal(tuple(neighbours.nearest_neighbours(features, 7)), tuple(expected))


def test_a_long_search_that_was_given_a_gpu_does_not_crawl(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_GPUS", "0")
    monkeypatch.setattr(faiss, "get_num_gpus", lambda: 0)
    with pytest.raises(UserError, match="faiss finds none"):
        neighbours.gpu_allowed("auto", 50_000)
    assert not neighbours.gpu_allowed("cpu", 50_000)


def test_requests_follow_the_size_of_the_data():
    cub, imagenet = benchmark("cub"), benchmark("imagenet_1k", views="live")
    assert (cub.processes, imagenet.processes) == (1, 8)
    assert 8 * resources.training_megabytes(cub) < resources.training_megabytes(imagenet)
    assert (
        resources.training_minutes(cub, 200) < 10 < 720 < resources.training_minutes(imagenet, 200)
    )
    assert resources.search_minutes(cub) < 1 < resources.search_minutes(imagenet)
