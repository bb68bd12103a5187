from dataclasses import asdict
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torchvision import transforms

from benchmarks.generated import generate_photos
from startover.backbone.folded import load_block
from startover.backbone.tokens import unrounded
from startover.bank import fill as filling
from startover.bank import frozen as frozen_module
from startover.bank.disk import DiskBank
from startover.bank.fill import fill, missing_views
from startover.bank.frozen import FrozenBlocks
from startover.bank.live import LiveViews
from startover.bank.packing import pack, unpack
from startover.bank.shards import BANK_VERSION, open_shard
from startover.bank.views import Cropper, Request
from startover.bank.window import Window
from startover.errors import UserError
from startover.io.files import content_hash
from startover.io.images import ImageFile, decode, load_pixels
from startover.stages import bank as bank_stage

CPU = torch.device("cpu")
CROPPER = Cropper(32, flip=True, upright=True)


@pytest.fixture(scope="module")
def frozen(backbone):
    blocks = FrozenBlocks(backbone / "vit.safetensors", CROPPER, CPU)
    blocks.batch = 7
    return blocks


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(filling, "SHARD_BYTES", 1)  # a shard for each pass
    return generate_photos(tmp_path, 6)


def grow(bank, files, views, frozen):
    missing = missing_views(bank, {file: list(range(views)) for file in files})
    fill(bank, missing, frozen)
    return sum(map(len, missing.values()))


def saved(path, image, **options):
    image.save(path, **options)
    return ImageFile(content_hash(path.read_bytes()), str(path))


def test_a_view_is_the_same_however_it_was_made_or_is_read(tmp_path, files, frozen):
    assert grow(tmp_path / "whole", files, 4, frozen) == 24
    assert grow(tmp_path / "grown", files[4:1:-1], 2, frozen) == 6
    assert grow(tmp_path / "grown", files[::-1], 4, frozen) == 18
    rng = np.random.default_rng(0)
    requests = [Request(rng.integers(7, size=20), rng.integers(4, size=20)) for _ in range(4)]
    files.append(files[2])
    whole, grown = (
        DiskBank(tmp_path / b, [f.hash for f in files], 4, CPU) for b in ("whole", "grown")
    )
    sources = [LiveViews(frozen, files, rounded=True), whole, grown, Window(grown, None)]
    for live, *banked in zip(*(source.stream(requests) for source in sources), strict=True):
        assert live.codes.dtype == torch.int8
        assert len(live.cls.unique(dim=0)) > 5
        for batch in banked:
            torch.testing.assert_close(batch, live, rtol=0, atol=0)


def test_eight_bits_keep_each_value_within_half_a_step_and_the_features_all_but_the_same(
    files, frozen, backbone
):
    exact = next(LiveViews(frozen, files).stream([Request(np.arange(6), np.arange(6))]))
    exact.codes[:, :, 0] = 3  # a channel without a range
    rounded = unpack(pack(exact))
    step = rounded.step[:, None].double()
    restored = rounded.centre[:, None] + step * rounded.codes
    assert ((restored - exact.codes).abs() <= 0.501 * step).all()
    assert rounded.codes.abs().amax(1)[:, 1:].median() == 127
    block = load_block(backbone / "model.safetensors")
    found, expected = block(rounded), block(exact)
    assert (found - expected).norm() / expected.norm() < 0.003
    torch.testing.assert_close(found, block(unrounded(restored, exact.cls)), rtol=1e-4, atol=1e-4)


def test_the_tokens_are_those_that_this_version_of_the_bank_has_always_held(tmp_path, frozen):
    """If this fails on purpose, raise BANK_VERSION: users' banks hold other tokens."""
    rows, columns = np.mgrid[:50, :70]
    pixels = np.stack([5 * rows, 3 * columns, rows * columns % 200], 2).astype("u1")
    file = saved(tmp_path / "known.bmp", Image.fromarray(pixels))
    grow(tmp_path / "bank", [file], 3, frozen)
    bank = DiskBank(tmp_path / "bank", [file.hash], 3, CPU)
    codes, centre, step, cls, _ = next(bank.stream([Request(np.zeros(3, int), np.arange(3))]))
    found = torch.cat([centre[:, :2] + step[:, :2].float() * codes[:, 3, :2], cls[:, :2]], 1)
    known = {2: [[0.91, -1.03, -0.03, 0.12], [0.09, -1.02, -0.05, 0.12], [0.61, -1.26, -0.01, 0.1]]}
    np.testing.assert_allclose(found, known[BANK_VERSION], atol=0.02)


def test_the_jobs_of_a_bank_make_every_view_once(tmp_path, files, backbone):
    images = pd.DataFrame(files).assign(trained=[True] * 5 + [False])
    images.rename(columns={"path": "id"}).to_parquet(tmp_path / "images.parquet")
    paths = {"images": tmp_path / "images.parquet", "vit": backbone / "vit.safetensors"}
    options = {"bank": tmp_path / "bank", "cropper": asdict(CROPPER), "device": "cpu"}
    options |= {"out": tmp_path, "root": "/", "backbone_key": "dino", "parts": 2}
    for views, part in product([None, 3], range(2)):
        bank_stage.run(views=views, part=part, **paths, **options)
    stored = [tuple(view) for path in options["bank"].iterdir() for view in open_shard(path).views]
    expected = [(file.hash, view) for file in files[:5] for view in range(3)]
    assert sorted(stored) == sorted([*expected, (files[5].hash, 0)])


def test_each_image_is_decoded_once(tmp_path, files, frozen, monkeypatch):
    decoded = []

    def counting(file, *rest, **options):
        decoded.append(file)
        return load_pixels(file, *rest, **options)

    monkeypatch.setattr(frozen_module, "load_pixels", counting)
    grow(tmp_path / "bank", files, 5, frozen)
    assert decoded == files


def test_a_truncated_shard_is_named_and_then_made_again(tmp_path, files, frozen):
    bank, hashes = tmp_path / "bank", [file.hash for file in files]
    grow(bank, files, 7, frozen)
    source, shard = DiskBank(bank, hashes, 7, CPU), next(bank.iterdir())
    whole = shard.read_bytes()
    shard.write_bytes(whole[:-100])
    with pytest.raises(UserError, match=shard.name):
        list(source.stream([Request(*divmod(np.arange(42), 7))]))
    with pytest.raises(UserError, match="lacks 7 views"):
        DiskBank(bank, hashes, 7, CPU)
    assert grow(bank, files, 7, frozen) == 7
    assert shard.read_bytes() == whole


def test_a_bank_that_cannot_fit_is_refused_before_any_work(tmp_path, files, frozen, monkeypatch):
    monkeypatch.setattr(frozen, "shape", (10**9, 10**6))
    with pytest.raises(UserError, match=r"GB.*views: live"):
        grow(tmp_path / "bank", files, 2, frozen)


@pytest.mark.parametrize("shape", [(500, 375), (301, 420), (20, 20)])
def test_view_0_is_the_published_evaluation_transform(tmp_path, shape):
    noise = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype="u1")
    file = saved(tmp_path / "a.png", Image.fromarray(noise))
    resize = transforms.Resize(256, transforms.InterpolationMode.BICUBIC)
    expected = np.array(transforms.CenterCrop(224)(resize(Image.open(file.path))))
    pixels = torch.from_numpy(load_pixels(file, 224, upright=False))
    assert (Cropper(224, True, False).crop(pixels, file.hash, 0).numpy() == expected).all()


@pytest.mark.parametrize("flip", [True, False])
def test_crops_cover_their_range_and_half_are_mirrored(flip):
    pixels = torch.cartesian_prod(torch.arange(36), torch.arange(39)).view(36, 39, 2)
    crops = [Cropper(32, flip, True).crop(pixels, "5e" * 16, view) for view in range(200)]
    corners = {tuple(crop.amin((0, 1)).tolist()) for crop in crops}
    assert corners == {(top, left) for top in range(5) for left in range(8)}
    assert sum(crop[0, 0, 1] > crop[0, 1, 1] for crop in crops) == 100 * flip


@pytest.mark.parametrize(
    ("mode", "colour", "format_", "expected"),
    [
        ("L", 90, "PNG", (90, 90, 90)),
        ("I;16", 90 * 257, "PNG", (90, 90, 90)),
        ("CMYK", (0, 255, 255, 0), "TIFF", (255, 0, 0)),
        ("P", (0, 0, 200), "GIF", (0, 0, 200)),
        ("RGBA", (0, 0, 0, 0), "PNG", (255, 255, 255)),
    ],
)
def test_images_of_every_mode_become_rgb(tmp_path, mode, colour, format_, expected):
    file = saved(tmp_path / "misnamed.jpg", Image.new(mode, (4, 4), colour), format=format_)
    assert decode(file, upright=True).getpixel((0, 0)) == expected


def test_exif_rotation_and_thin_strips(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    file = saved(tmp_path / "a.jpg", Image.new("RGB", (5000, 2)), exif=exif)
    assert load_pixels(file, 28, upright=True).shape == (256, 32, 3)
    assert load_pixels(file, 28, upright=False).shape == (32, 256, 3)


def test_a_benchmarks_pixels_are_those_of_pillows_plain_conversion(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=(9, 9, 4), dtype="u1")
    file = saved(tmp_path / "a.jpg", Image.fromarray(noise), format="PNG")
    assert (np.asarray(decode(file, upright=False)) == noise[..., :3]).all()


def test_an_image_that_changed_since_it_was_listed_is_refused(files):
    Path(files[0].path).write_bytes(Path(files[1].path).read_bytes())
    with pytest.raises(UserError, match="changed while"):
        decode(files[0], upright=True)
