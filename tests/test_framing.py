"""Views of the whole image, and the summaries of earlier layers that come with them."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from benchmarks.generated import generate_photos
from startover.bank.disk import DiskBank
from startover.bank.framing import framed
from startover.bank.frozen import FrozenBlocks, load_vit
from startover.bank.live import LiveViews
from startover.bank.views import Request
from startover.clustering.arrays import unit
from startover.discover.mixture import choose_mixture, read_mixture, telling_rows, write_mixture
from startover.discover.teaching import left_out_errors
from startover.io.images import load_pixels
from tests.test_bank import CPU, CROPPER, grow, saved

WHOLE = replace(CROPPER, whole=True)


@pytest.fixture(scope="module")
def frozen(backbone):
    blocks = FrozenBlocks(backbone / "vit.safetensors", WHOLE, CPU)
    blocks.batch = 4
    return blocks


@pytest.mark.parametrize("shape", [(90, 160), (160, 90), (90, 90), (40, 900)])
@pytest.mark.parametrize("corner", [np.s_[:12, :12], np.s_[-12:, -12:]])
def test_both_first_views_show_a_subject_in_a_corner(tmp_path, shape, corner):
    pixels = np.zeros((*shape, 3), "u1")
    pixels[corner] = 255
    file = saved(tmp_path / "a.png", Image.fromarray(pixels))
    views = WHOLE.frames(load_pixels(file, 32, upright=True, whole=True), [0, 1])
    assert views.max(axis=(1, 2, 3)).min() > 60


def test_the_first_view_keeps_the_shape():
    pixels = np.zeros((60, 100, 3), "u1")
    pixels[10:50, 30:70] = 255
    white = framed(pixels, 50, 0)[..., 0] > 128
    assert white.any(axis=0).sum() == white.any(axis=1).sum() == 20


@given(st.integers(18, 150), st.integers(18, 150), st.integers(0, 2**31))
def test_every_view_has_the_size(height, width, view):
    assert framed(np.zeros((height, width, 3), "u1"), 16, view).shape == (16, 16, 3)


def test_the_same_pixels_give_the_same_tokens(tmp_path, frozen):
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(50, 90, 3), dtype="u1"))
    files = [saved(tmp_path / name, image) for name in ("a.png", "a.bmp")]
    request = Request(np.arange(2).repeat(4), np.tile(np.arange(4), 2))
    cls = next(LiveViews(frozen, files).stream([request])).cls
    assert torch.equal(cls[:4], cls[4:])
    assert len(cls.unique(dim=0)) == 4


def test_the_bank_holds_the_patches_mean_and_deviation_after_blocks_6_and_9(
    tmp_path, frozen, backbone
):
    files, request = generate_photos(tmp_path, 3), Request(np.array([2, 0, 1]), np.array([0, 1, 0]))
    grow(tmp_path / "bank", files, 2, frozen)
    banked = next(DiskBank(tmp_path / "bank", [f.hash for f in files], 2, CPU).stream([request]))
    live = next(LiveViews(frozen, files, rounded=True).stream([request]))
    torch.testing.assert_close(banked, live, rtol=0, atol=0)
    vit, expected = load_vit(backbone / "vit.safetensors"), []
    view = framed(load_pixels(files[2], 32, upright=True), 32, 0) / 255
    view = (view - vit.pretrained_cfg["mean"]) / vit.pretrained_cfg["std"]
    for block in vit.blocks[5], vit.blocks[8]:
        block.register_forward_hook(lambda _, __, tokens: expected.append(tokens[0, 1:].numpy()))
    with torch.no_grad():
        vit(torch.tensor(view, dtype=torch.float32).permute(2, 0, 1)[None])
    normed = [(t - t.mean(1, keepdims=True)) / t.std(1, keepdims=True) for t in expected]
    parts = [part for each in normed for part in (each.mean(0), each.std(0, ddof=1))]
    np.testing.assert_allclose(banked.layers[0], np.concatenate(parts), atol=0.01)


def test_left_out_errors_are_those_of_fitting_without_each_row():
    points, labels = np.random.default_rng(0).normal(size=(15, 6)), np.arange(15) % 3
    model, targets = Ridge(1, fit_intercept=False), np.eye(3)[labels]
    found = cross_val_predict(model, np.c_[points, np.ones(15)], targets, cv=LeaveOneOut())
    np.testing.assert_allclose(left_out_errors(points, labels), np.square(found - targets).sum(1))


@pytest.mark.parametrize(
    ("signal", "labelled", "mixed"), [(1, 100, True), (0, 100, False), (1, 0, False)]
)
def test_layers_are_mixed_in_only_if_the_labels_show_that_they_help(
    tmp_path, signal, labelled, mixed
):
    rng, truth = np.random.default_rng(0), np.arange(400) % 4
    features = unit((rng.normal(size=(400, 32)) + 2 * np.eye(32)[truth]).astype("f4"))
    layers = (rng.normal(size=(400, 200)) + signal * rng.normal(size=(4, 200))[truth]).astype("f4")
    labels = np.where(np.arange(400) < labelled, truth, -1)
    write_mixture(tmp_path / "m", choose_mixture(features, layers, labels))
    found = read_mixture(tmp_path / "m")(features, layers)
    assert np.array_equal(found, features) != mixed
    np.testing.assert_allclose(np.linalg.norm(found, axis=1), 1, atol=1e-5)


def test_the_choice_has_several_labels_of_a_class_however_many_classes_there_are():
    labels = np.random.default_rng(0).integers(-1, 5000, 100_000)
    rows = telling_rows(labels)
    assert len(rows) == 3000
    assert (np.bincount(labels[rows] + 1) >= 5).sum() > 100
