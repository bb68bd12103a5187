"""The real torch and faiss, beside a driver that is too old or broken; and the GPU check."""

import os
import subprocess
import sys

import pytest
import torch

from benchmarks.gpu import __main__ as gpu_check
from benchmarks.gpu import routines
from startover.runtime import devices
from tests import system
from tests.workspace import ROOT, WARM, Workspace

CHOOSE = "from startover.runtime.devices import choose_device; print(choose_device('auto'))"
without_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="the real driver would answer")


def machine(folder, nvidia_smi, library):
    """The environment of a machine with this nvidia-smi, and a libcuda compiled from this C."""
    system.need("a stand-in for the driver", "gcc")
    folder.mkdir()
    (folder / "nvidia-smi").write_text(f"#!/bin/sh\n{nvidia_smi}\n")
    (folder / "nvidia-smi").chmod(0o755)
    compiler = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "libcuda.so.1"]
    subprocess.run(compiler, input=library, text=True, check=True)
    return {"PATH": f"{folder}:{os.environ['PATH']}", "LD_LIBRARY_PATH": str(folder)}


def old_driver(folder):
    library = "int cuDriverGetVersion(int *v) { *v = 11040; return 0; } int cuInit() { return 0; }"
    return machine(folder, "echo 'Tesla V100, 470.82'", library)


def choose(environment):
    environment = os.environ | environment | {"PYTHONPATH": str(ROOT / "src")}
    run = subprocess.run(
        [sys.executable, "-c", CHOOSE], env=environment, capture_output=True, text=True
    )
    return run.stdout + run.stderr


@without_gpu
@pytest.mark.slow
def test_a_driver_too_old_for_torch_is_an_error_with_its_remedy(tmp_path):
    environment = old_driver(tmp_path / "driver")
    said = choose(environment)
    for words in "does not suit the GPU", "Tesla V100 with driver 470.82", "CUDA=12", "device: cpu":
        assert words in said
    assert choose(environment | {"CUDA_VISIBLE_DEVICES": ""}).startswith("cpu\n")


@without_gpu
@pytest.mark.slow
def test_the_steps_of_a_login_node_leave_its_broken_driver_alone(tmp_path, monkeypatch):
    work = Workspace(tmp_path).populate()
    work.configure(device="cpu", baseline_epochs=1, rounds=1)
    work.make("simgcd")
    work.warm = False
    work.configure(device="cuda", baseline_epochs=1, rounds=1)
    crash = "void abort(void); int cuDriverGetVersion() { abort(); } int cuInit() { abort(); }"
    for name, value in machine(tmp_path / "driver", "exit 18", crash).items():
        monkeypatch.setenv(name, value)
    assert set(work.jobs("simgcd_sel/gamma-1/seed-0/round-1/scores.parquet")) == {
        "pretrained",
        "score",
        "publish",
    }


@pytest.mark.parametrize(("native", "expected"), [(True, torch.bfloat16), (False, torch.float16)])
@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_a_card_without_bfloat16_of_its_own_gets_float16(monkeypatch, native, expected):
    def supported(including_emulation=True):
        return native or including_emulation

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", supported)
    assert devices.half_precision(torch.device("cuda")).fast_dtype == expected


@pytest.mark.slow
def test_the_gpu_check_runs_small_on_the_cpu(capsys, monkeypatch):
    for name, value in WARM.items():
        monkeypatch.setenv(name, value)
    assert gpu_check.main(["--device", "cpu"]) == 0
    printed = capsys.readouterr().out
    for words in "moving window: ok", "simgcd_sel: ", "gcd_sel: ", "discover: ", "retrain":
        assert words in printed


def test_the_gpu_check_fails_on_a_wrong_result(capsys, monkeypatch):
    monkeypatch.setattr(routines, "EIGHT_BITS", 1e-6)
    monkeypatch.setattr(routines, "_trainings", lambda *_: ())
    monkeypatch.setattr(routines, "BACKBONES", ())
    assert gpu_check.main(["--device", "cpu", "--parts", "results"]) == 1
    assert "bank: DIFFERS" in capsys.readouterr().out
