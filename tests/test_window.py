"""A training reads the bank about once and in large pieces, whatever part of it fits in memory."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.generated import generate_bank
from startover.backbone.folded import load_block
from startover.bank import shards
from startover.bank.disk import DiskBank
from startover.bank.features import extract
from startover.bank.packing import unpack
from startover.bank.rotation import Rotation
from startover.bank.window import GPU_GB, Window
from startover.datasets.benchmarks.catalogue import BENCHMARKS
from startover.runs.settings import defaults
from startover.stages.round import views_of_round
from startover.training import network, schedule
from startover.training.job import MODEL, Recipe, Training

CPU = torch.device("cpu")
VIT_B = shards.view_bytes((197, 768))


@given(st.integers(1, 60), st.integers(2, 9), st.integers(2, 400), st.integers(1, 40), st.data())
def test_the_window_holds_what_the_rotation_promises(images, views, room, piece, data):
    """Against a list of slots that is filled by hand."""
    rotation = Rotation(np.random.default_rng(0).permutation(images), views, room, piece)
    shares = sorted(data.draw(st.lists(st.floats(0, 0.999), min_size=1, max_size=5)))
    positions = list(map(rotation.position, shares))
    pieces, slots = list(rotation.pieces(positions[0])), [None] * rotation.slots
    assert rotation.slots <= room
    for position in positions:
        while pieces and pieces[0].position <= position:
            _, slot, *entering = pieces.pop(0)
            slots[slot : slot + len(entering[0])] = zip(*entering, strict=True)
        promised = {
            (image, (earliest + later) % views)
            for image, (earliest, count) in enumerate(zip(*rotation.held(position), strict=True))
            for later in range(count)
        }
        assert len(slots) == rotation.slots
        assert set(slots) == promised
        assert min(Counter(image for image, _ in promised).values()) >= 2


@pytest.mark.parametrize(("views", "room"), [(8, 3000), (8, 700), (2, 700), (3, 2500)])
def test_every_image_and_every_view_gets_its_turn(views, room):
    rotation = Rotation(np.arange(1024), views, room)
    batches = list(schedule.batches(np.zeros(1024), rotation, 100, [0]))
    images = np.concatenate([batch.images for batch in batches])
    assert np.bincount(images // 128) / len(images) == pytest.approx([1 / 8] * 8, rel=0.1)
    seen = set(zip(images, np.concatenate([batch.views for batch in batches]), strict=True))
    assert len(seen) > 0.95 * 1024 * views


@pytest.mark.parametrize(("share", "views"), [(0.1, 2), (0.25, 8), (0.65, 8), (0.95, 3)])
def test_no_image_is_out_of_the_window_for_more_than_five_epochs(share, views):
    images, epochs = 2000, 200
    rotation = Rotation(np.arange(images), views, int(2 * share * images), 16, epochs)
    last_held, longest = np.zeros(images), 0
    for epoch in np.arange(0, epochs, 0.05):
        last_held[rotation.held(rotation.position(epoch / epochs))[1] > 0] = epoch
        longest = max(longest, epoch - last_held.min())
    assert 3 < longest <= 5.1


@pytest.mark.parametrize("share", [2, 0.5, 0.1])
def test_a_moving_window_gives_the_views_that_the_disk_has(tmp_path, share):
    images = [f"{number * 7 % 50}" for number in range(55)]  # some twice
    generate_bank(tmp_path, images, 5, (3, 8), per_shard=250)
    disk = DiskBank(tmp_path, images, 5, CPU)
    window = Window(disk, share * 55 * 5 * shards.view_bytes((3, 8)) / 1e9, epochs=60)
    for done in 0, 7:
        requests = list(schedule.batches(np.zeros(55), window.rotation, 20, [0], done))
        for request, found in zip(requests, window.stream(requests), strict=True):
            expected = unpack(disk.read(request.images, request.views))
            torch.testing.assert_close(found, expected, rtol=0, atol=0)


def test_the_rounds_take_the_views_two_by_two(tmp_path):
    images = list("abc")
    generate_bank(tmp_path, images, 5, (3, 8))
    numbers = [views_of_round({"bank": "", "views": 5}, n)["views"] for n in (1, 2, 3)]
    assert numbers == [[0, 1], [2, 3], [4, 0]]
    whole, last = (DiskBank(tmp_path, images, views, CPU) for views in (5, numbers[2]))
    rows = np.array([2, 1])
    assert last.read(rows, np.array([0, 1])).equal(whole.read(rows, np.array([4, 0])))


@pytest.fixture
def traffic(monkeypatch):
    """What reaches the system for shards: opens, reads and bytes."""
    counts, real_open, real_read = Counter(), Path.open, os.preadv

    def opening(path, *arguments, **options):
        counts["opens"] += path.parent.name == "bank"
        return real_open(path, *arguments, **options)

    def reading(*arguments):
        size = real_read(*arguments)
        counts.update(reads=1, bytes=size)
        return size

    monkeypatch.setattr(Path, "open", opening)
    monkeypatch.setattr(os, "preadv", reading)
    return counts


@pytest.mark.parametrize(("share", "passes"), [(2, 1), (0.5, 1), (0.15, 1.15)])
def test_a_training_reads_each_byte_about_once(
    tmp_path, backbone, traffic, monkeypatch, share, passes
):
    monkeypatch.setattr(network, "HIDDEN", 64)
    size = shards.view_bytes((5, 384))
    monkeypatch.setattr(shards, "GAP_BYTES", 6 * size)  # as with ViT-B
    hashes = [f"{number:04}" for number in np.random.default_rng(0).permutation(640)]
    generate_bank(tmp_path / "bank", hashes, 8, (5, 384))
    rows = pd.DataFrame({"hash": hashes, "class_index": np.arange(640) % 4 - 1})
    whole = 640 * 8 * size
    source = {"bank": str(tmp_path / "bank"), "views": 8, "window_gb": share * whole / 1e9}
    recipe = Recipe("simgcd", {"entropy_weight": 1}, 4, 10, 0.01, [0])
    traffic.clear()
    Training(tmp_path / "out", backbone / MODEL, rows, source, recipe).run("cpu")
    # It uses 12,800 views, from 7 shards.
    assert 0.95 * whole < traffic["bytes"] <= passes * whole
    assert traffic["opens"] <= (15 if share > 1 else 180)
    assert traffic["bytes"] / traffic["reads"] > 15 * size

    traffic.clear()
    extract(load_block(backbone / MODEL), DiskBank(tmp_path / "bank", hashes, 1, CPU))
    assert traffic["bytes"] == whole / 8
    assert traffic["reads"] < traffic["opens"] < 20


@pytest.mark.parametrize("name", sorted(set(BENCHMARKS) - {"imagenet_1k"}))
def test_the_defaults_fit_a_card_of_16_gb_and_read_the_bank_as_often_as_the_manual_says(name):
    images, views = BENCHMARKS[name].sizes.training, defaults()["views"]
    rotation = Rotation(np.arange(images), views, int(GPU_GB * 1e9 / VIT_B), epochs=200)
    assert rotation.slots * VIT_B <= 10e9
    passes = sum(len(piece.images) for piece in rotation.pieces(0)) / (images * views)
    expected = {"herbarium_19": 1.2, "cifar10": 3.9, "cifar100": 3.9, "imagenet_100": 7.8}
    assert passes == pytest.approx(expected.get(name, 1), abs=0.1)


def test_cubs_bank_is_small():
    assert (5994 * defaults()["views"] + 2884) * VIT_B < 12e9
