"""Check a GPU's results against the CPU's, and time it: python -m benchmarks.gpu

It needs no data and no network: the weights and the images are random. The exit status is 1
if a result differs by more than its tolerance.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import faiss
import numpy as np
import torch
from PIL import Image

from benchmarks.engine import banking_speed, folded_steps
from startover.backbone.bank import DiskBank, ResidentBank
from startover.backbone.frozen import FrozenBlocks
from startover.backbone.images import ImageFile
from startover.backbone.live import LiveViews
from startover.backbone.pretrained import export
from startover.backbone.views import Cropper, Request, Source
from startover.devices import choose_device
from startover.errors import UserError
from startover.files import content_hash
from startover.selection.neighbours import nearest_neighbours
from startover.training.loop import train
from startover.training.network import load_network
from startover.training.objectives import simgcd

CPU = torch.device("cpu")
CLASSES, VIEWS = 10, 16
BFLOAT16, FLOAT32 = 0.05, 0.005  # tolerances, relative to the size of the result


class Check(NamedTuple):
    name: str
    error: float
    tolerance: float


def relative_error(found: torch.Tensor, expected: torch.Tensor) -> float:
    return float((found.cpu().float() - expected.float()).norm() / expected.float().norm())


def generate_photos(folder: Path, count: int) -> list[ImageFile]:
    rng, files = np.random.default_rng(0), []
    for number in range(count):
        path = folder / f"{number}.jpg"
        Image.fromarray(rng.integers(256, size=(30, 40, 3), dtype="u1")).resize((500, 375)).save(
            path
        )
        files.append(ImageFile(content_hash(path.read_bytes()), str(path)))
    return files


def weight_change(backbone: Path, source: Source, labels: np.ndarray) -> torch.Tensor:
    """What six steps do. The last three are replays of the graph, each at another rate."""
    network, momentum = load_network(backbone / "model.safetensors", CLASSES, seed=0)
    before = torch.nn.utils.parameters_to_vector(network.parameters()).detach()
    objective = partial(simgcd, entropy_weight=2)
    list(train(network, momentum, source, labels, objective, epochs=6, block_lr=0.01, seed=[0]))
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach().cpu() - before


def compare(work: Path, frozen: FrozenBlocks, files: list[ImageFile]) -> Iterator[Check]:
    """`work` holds the backbone, and a bank of these files that `frozen` made."""
    hashes, labels = [file.hash for file in files], half_labelled(len(files))
    request = Request(np.arange(16) % len(files), np.arange(16) % VIEWS)
    on_cpu = LiveViews(FrozenBlocks(work / "vit.safetensors", frozen.cropper, CPU), files)
    expected = next(on_cpu.stream([request])).normed
    disk = DiskBank(work / "bank", hashes, VIEWS, frozen.device)
    banks: dict[str, Source] = {"prefetched bank": disk, "resident bank": ResidentBank(disk)}
    for name, source in (banks | {"live views": LiveViews(frozen, files)}).items():
        found = next(source.stream([request])).normed
        yield Check(f"tokens, {name}", relative_error(found, expected), BFLOAT16)
    expected = weight_change(work, DiskBank(work / "bank", hashes, VIEWS, CPU), labels)
    for name, source in banks.items():
        found = weight_change(work, source, labels)
        yield Check(f"training, {name}", relative_error(found, expected), FLOAT32)
    if faiss.get_num_gpus():
        features = np.random.default_rng(0).normal(size=(3000, 768)).repeat(2, axis=0)
        gpu, cpu = (nearest_neighbours(features, 15, gpu=use).rows for use in (True, False))
        yield Check("neighbours", float((gpu != cpu).mean()), 0)
    else:
        print("neighbours: not checked, because faiss sees no GPU")


def half_labelled(count: int) -> np.ndarray:
    return np.where(np.arange(count) % 2, np.arange(count) % (CLASSES // 2), -1)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backbone", default="vit_base_patch16_224.dino")
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--images", type=int, default=1280)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    options = parser.parse_args(arguments)
    device = choose_device(options.device)
    print(torch.cuda.get_device_name() if device.type == "cuda" else "CPU", torch.__version__)
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        export(options.backbone, options.size, work, pretrained=False)
        files = generate_photos(work, options.images)
        cropper = Cropper(options.size, flip=True, upright=False)
        frozen = FrozenBlocks(work / "vit.safetensors", cropper, device)
        next(frozen.encode([(files[0], [0])]))  # warms up
        print(f"bank: {banking_speed(work / 'bank', frozen, files, VIEWS):,.0f} views a second")
        disk = DiskBank(work / "bank", [file.hash for file in files], VIEWS, device)
        for name, source in ("prefetched", disk), ("resident", ResidentBank(disk)):
            steps = folded_steps(work, source, half_labelled(len(files)), CLASSES)
            print(f"step, {name} bank: {1e3 * statistics.median(islice(steps, 5)):.2f} ms")
        checks = list(compare(work, frozen, files[:128]))
    for name, error, tolerance in checks:
        verdict = "ok" if error <= tolerance else "DIFFERS"
        print(f"{name}: {verdict}, error {error:.1e} of at most {tolerance:g}")
    return int(not all(check.error <= check.tolerance for check in checks))


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except UserError as problem:
        sys.exit(f"Error: {problem}")
