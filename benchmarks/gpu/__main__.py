"""Check a GPU's results against the CPU's, then time the real workflow on it: make gpu-check

It needs no data and no network: the weights are random and the images are generated. The exit
status is 1 if a result differs by more than its tolerance, or if the workflow fails.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import torch

from benchmarks.generated import generate_cub
from benchmarks.gpu.routines import compare
from benchmarks.gpu.timing import time_methods
from startover.backbone.pretrained import export
from startover.backbone.spec import Backbone
from startover.errors import UserError
from startover.runtime import gpus
from startover.runtime.devices import choose_device

FULL = {"backbone": "vit_base_patch16_224.random", "image_size": 224}
SMALL = {"backbone": "test_vit.random", "image_size": 32, "views": 4, "rounds": 1}
SMALL |= {"baseline_epochs": 4, "round_epochs": 1, "retrain_epochs": 2, "discover_rounds": 1}


def check(device_name: str, work: Path, parts: list[str]) -> bool:
    device = choose_device(device_name)
    name = next(iter(gpus.cards()), "GPU") if device.type == "cuda" else "CPU"
    print(f"{name}, torch {torch.__version__}, {torch.get_num_threads()} threads")
    settings, classes, each = (FULL, 200, 30) if device.type == "cuda" else (SMALL, 8, 8)
    export(Backbone(settings["backbone"], settings["image_size"]), work / "backbone")
    files = generate_cub(work / "photos", classes, each)
    passed = True
    for title, error, tolerance in compare(work, files[:128], device) if "results" in parts else ():
        if error is None:
            print(f"{title}: not checked")
        else:
            passed &= error <= tolerance
            verdict = "ok" if error <= tolerance else "DIFFERS"
            print(f"{title}: {verdict}, error {error:.1e} of at most {tolerance:g}")
    if "speed" in parts:
        time_methods(work, files, classes, settings | {"device": device.type})
    return passed


def main(arguments: list[str]) -> int:
    started, parts = time.monotonic(), ["results", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], default="cuda", help="cpu: a small run"
    )
    parser.add_argument("--work", type=Path, help="where to put 10 GB for the time of the check")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory(prefix="gpu-check-", dir=options.work) as work:
        passed = check(options.device, Path(os.path.abspath(work)), options.parts)
    print(f"\n{'Passed' if passed else 'FAILED'} in {time.monotonic() - started:.0f} s.")
    return int(not passed)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except UserError as problem:
        sys.exit(f"Error: {problem}")
