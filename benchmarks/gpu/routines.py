"""Every routine that runs on a GPU, beside the same on the CPU."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch

import startover
from startover.backbone.folded import load_block
from startover.bank.disk import DiskBank
from startover.bank.features import extract
from startover.bank.fill import fill
from startover.bank.frozen import FrozenBlocks
from startover.bank.live import LiveViews
from startover.bank.shards import view_bytes
from startover.bank.views import Cropper, Request, Source
from startover.clustering.batched import batched_kmeans
from startover.clustering.matching import matched
from startover.io.images import ImageFile
from startover.io.tensors import read_about
from startover.selection.neighbours import gpu_count, nearest_neighbours
from startover.training.job import MODEL, Recipe, Training

CPU = torch.device("cpu")
CLASSES, VIEWS = 10, 4
# Tolerances, relative to the size of the result.
BFLOAT16, FLOAT16, EIGHT_BITS, FLOAT32 = 0.03, 0.005, 0.015, 0.005
BACKBONES = "vit_small_patch14_dinov2", "vit_base_patch32_clip_224", "resnet18", "convnext_atto"
RECIPES = [  # six steps each: the last three are replays of the graph, each at another rate
    Recipe("simgcd", {"entropy_weight": 1}, CLASSES, 6, 0.01, [0]),
    Recipe("gcd", {}, CLASSES, 6, 0.01, [0]),
    Recipe("selector", {"terms": "both"}, CLASSES, 6, 0.01, [0]),
    Recipe("adapter", {}, CLASSES, 6, 0.002, [0]),
]


class Check(NamedTuple):
    title: str
    error: float | None  # None if the machine lacks what the check needs
    tolerance: float = 0


def relative_error(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def compare(work: Path, files: list[ImageFile], device: torch.device) -> Iterator[Check]:
    """`work` holds the backbone, and gets a bank of these files."""
    yield from _views(work, files, device)
    yield from _trainings(work, files, device)
    yield from _embeddings(files[: 16 if device.type == "cuda" else 1], device)
    rng = np.random.default_rng(0)
    planted = (rng.normal(size=(20, 1, 768)) + rng.normal(size=(20, 150, 768))).astype("f4")
    features = planted.reshape(-1, 768)
    both = [batched_kmeans(torch.tensor(features, device=d), 20, 0) for d in (device, CPU)]
    yield Check("k-means", 1 - matched(*both).mean())
    if gpu_count():
        twice = features.repeat(2, axis=0)
        gpu, cpu = (nearest_neighbours(twice, 15, gpu=use).rows for use in (True, False))
        yield Check("neighbours by faiss-gpu", float((gpu != cpu).mean()))
    else:
        yield Check("neighbours by faiss-gpu, which finds no GPU", None)


def _views(work: Path, files: list[ImageFile], device: torch.device) -> Iterator[Check]:
    vit = work / "backbone/vit.safetensors"
    cropper = Cropper(read_about(vit)["image_size"], flip=True, upright=False)
    frozen, hashes = FrozenBlocks(vit, cropper, device), [file.hash for file in files]
    fill(work / "bank", {file: list(range(VIEWS)) for file in files}, frozen)
    request = Request(np.arange(16), np.arange(16) % VIEWS)

    def tokens(source: Source) -> np.ndarray:
        codes, centre, step, *_ = (part.cpu().float() for part in next(source.stream([request])))
        return (centre[:, None] + step[:, None] * codes).numpy()

    expected = tokens(LiveViews(FrozenBlocks(vit, cropper, CPU), files))
    live = tokens(LiveViews(frozen, files))
    yield Check("frozen blocks", relative_error(live, expected), BFLOAT16)
    with patch.object(torch.cuda, "is_bf16_supported", autospec=True, return_value=False):
        older = tokens(LiveViews(frozen, files))
    yield Check(
        "frozen blocks as on a card without bfloat16", relative_error(older, expected), FLOAT16
    )
    banks = [DiskBank(work / "bank", hashes, VIEWS, each) for each in (device, CPU)]
    yield Check("bank", relative_error(tokens(banks[0]), live), EIGHT_BITS)
    block = load_block(work / "backbone" / MODEL)
    features = (extract(block, bank, averaged=VIEWS, quietly=True) for bank in banks)
    yield Check("features", relative_error(*features), FLOAT32)


def _embeddings(files: list[ImageFile], device: torch.device) -> Iterator[Check]:
    paths = [file.path for file in files]
    for name in BACKBONES:
        embed = partial(startover.embed, paths, backbone=f"{name}.random")
        error = relative_error(embed(device=device.type), embed(device="cpu"))
        yield Check(f"embed, {name}", error, BFLOAT16)


def _trainings(work: Path, files: list[ImageFile], device: torch.device) -> Iterator[Check]:
    numbers = np.arange(len(files))
    rows = pd.DataFrame(files).assign(class_index=np.where(numbers % 2, numbers % CLASSES, -1))
    start, bank = work / "backbone" / MODEL, work / "bank"
    whole = {"bank": str(bank), "views": VIEWS, "window_gb": "auto"}
    rows_and_width = DiskBank(bank, rows["hash"].tolist(), VIEWS, CPU).shape
    moving = whole | {"window_gb": len(files) * view_bytes(rows_and_width) / 1e9}

    def weights(model: Path) -> np.ndarray:
        return torch.nn.utils.parameters_to_vector(load_block(model).parameters()).detach().numpy()

    def error(recipe: Recipe, source: dict[str, object]) -> float:
        changes = []
        for setting in device.type, "cpu":
            Training(work / "trained", start, rows, source, recipe).run(setting)
            changes.append(weights(work / "trained" / MODEL) - weights(start))
            shutil.rmtree(work / "trained")  # the other device must not resume
        return relative_error(*changes)

    for recipe in RECIPES:
        yield Check(f"training, {recipe.objective}", error(recipe, whole), FLOAT32)
    yield Check("training from a moving window", error(RECIPES[0], moving), FLOAT32)
    rounded = error(replace(RECIPES[0], precision="bfloat16"), whole)
    yield Check("training in bfloat16", rounded, 2 * BFLOAT16)
    two = torch.cuda.device_count() > 1 and device.type == "cuda"
    parallel = error(replace(RECIPES[0], processes=2), whole) if two else None
    yield Check("training on two GPUs", parallel, FLOAT32)
