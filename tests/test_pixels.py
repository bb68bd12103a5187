"""An image is read as viewers show it, with its contrast, and in bounded memory."""

import io
import struct
import subprocess
import sys

import numpy as np
import pillow_jxl  # noqa: F401, lets Pillow write JPEG XL
import pytest
import pyvips
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from startover.datasets.readable import unreadable
from startover.datasets.survey import load
from startover.errors import UserError
from startover.io import images
from startover.io.files import file_hash
from startover.io.images import ImageFile, decode, is_plain
from startover.report.thumbnails import thumbnail
from tests.test_photos import file_of, write_photos

ROWS, COLUMNS = np.mgrid[:64, :96]
COLOUR = np.dstack([ROWS * 255 // 63, COLUMNS * 255 // 95, (ROWS + COLUMNS) * 255 // 158]).astype(
    "u1"
)
GREY, PHOTO = COLOUR[..., 2], Image.fromarray(COLOUR)


def jpeg(image=PHOTO, **options):
    image.save(content := io.BytesIO(), "JPEG", quality=95, **options)
    return content.getvalue()


def with_odd_exif():
    """Turned, and with a resolution that is text."""
    tags = struct.pack("<HHIHH", 0x112, 3, 1, 6, 0) + struct.pack("<HHI4s", 0x11A, 2, 4, b"abc")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    return jpeg(PHOTO.transpose(Image.Transpose.ROTATE_90), exif=exif)


def with_long_text(path):
    (info := PngImagePlugin.PngInfo()).add_text("workflow", "x" * 5_000_000, zip=True)
    PHOTO.save(path, "PNG", pnginfo=info)


def in_display_p3(path):
    srgb = pyvips.Image.new_from_array(COLOUR, interpretation="srgb")
    path.write_bytes(srgb.icc_transform("p3", input_profile="srgb").pngsave_buffer())


def deep_png(path, values):
    path.write_bytes(pyvips.Image.new_from_array(values, interpretation="rgb16").pngsave_buffer())


def spoilt(values, value):
    values[9, 9] = value
    return values


def tiff(values, **options):
    return lambda path: tifffile.imwrite(path, values, **options)


PLANES = np.moveaxis(COLOUR, 2, 0).astype("u2") * 16
IN_COLOUR = {
    "no end marker": lambda path: path.write_bytes(jpeg()[:-2]),
    "a few bytes short": lambda path: path.write_bytes(jpeg()[:-9]),
    "progressive, no end marker": lambda path: path.write_bytes(jpeg(progressive=True)[:-2]),
    "odd EXIF": lambda path: path.write_bytes(with_odd_exif()),
    "no EXIF at all": lambda path: PHOTO.save(path, "PNG", exif=b"Exif\0\0nonsense"),
    "long text": with_long_text,
    "damaged profile": lambda path: PHOTO.save(path, "PNG", icc_profile=b"nonsense"),
    "Display P3": in_display_p3,
    "JPEG XL": lambda path: PHOTO.save(path, "JXL", lossless=True),
    "10 bits in a PNG": lambda path: deep_png(path, COLOUR.astype("u2") * 4),
    "16 bits in a PNG": lambda path: deep_png(path, COLOUR.astype("u2") * 257),
    "12 bits in a TIFF": tiff(COLOUR.astype("u2") * 16, photometric="rgb"),
    "floats": tiff(COLOUR.astype("f4") / 255, photometric="rgb"),
    "ImageJ's pages": tiff(PLANES, imagej=True, metadata={"axes": "CYX"}),
    "ImageJ's stack": tiff(np.stack([0 * PLANES, PLANES]), imagej=True, metadata={"axes": "ZCYX"}),
    "unnamed pages": tiff(PLANES, photometric="minisblack", metadata=None),
    "bands": tiff(
        np.dstack([COLOUR, 0 * COLOUR]).astype("u2") * 16,
        photometric="minisblack",
        planarconfig="contig",
    ),
}
IN_GREY = {
    "a hot pixel": tiff(spoilt(GREY.astype("u2") * 16, 65535)),
    "just above 1": tiff(spoilt(GREY.astype("f4") / 255, 1.02)),
    "NaN": tiff(spoilt(GREY.astype("f8") / 255, np.nan)),
    "NaN in 32 bits": tiff(spoilt(GREY.astype("f4") / 255, np.nan)),
    "turned": tiff(np.rot90(GREY).astype("u2") * 257, extratags=[(274, "H", 1, 6)]),
    "negative": tiff(GREY.astype("i2") * 4 - 2000),
    "decibels": tiff(GREY.astype("f4") / 8 - 40),
    "thermal": tiff(GREY.astype("u2") * 3 + 29_300),
    "a scanned document": lambda path: Image.fromarray(GREY).save(
        path, "TIFF", save_all=True, append_images=[Image.new("L", (96, 64))]
    ),
}


@pytest.mark.parametrize("way", IN_COLOUR | IN_GREY)
def test_every_kind_of_file_shows_the_picture(tmp_path, way):
    (IN_COLOUR | IN_GREY)[way](path := tmp_path / "a[1].img")
    expected = COLOUR if way in IN_COLOUR else np.dstack([GREY] * 3)
    assert np.abs(np.asarray(decode(file_of(path), upright=True), float) - expected).mean() < 2.5


def test_an_ordinary_photo_is_read_as_it_always_was_and_an_earlier_model_ignores_profiles(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    (usual := tmp_path / "a.jpg").write_bytes(jpeg(icc_profile=srgb))
    in_display_p3(wide := tmp_path / "b.png")
    assert [is_plain(str(path)) for path in (usual, wide)] == [True, False]
    for path, profiles in (usual, True), (wide, False):
        found = decode(file_of(path), upright=True, profiles=profiles)
        assert found.tobytes() == Image.open(path).tobytes()


def test_a_raw_file_is_read_at_a_useful_size_and_not_as_its_preview(tmp_path):
    mosaic = np.kron(GREY, np.ones((4, 4))).astype("u2") * 257
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    with tifffile.TiffWriter(path := tmp_path / "a.DNG") as file:
        file.write(COLOUR[::4, ::4], subfiletype=1, subifds=1, extratags=tags[:1])
        file.write(mosaic, photometric="cfa", extratags=tags[1:])
    found = decode(file_of(path), upright=True)
    assert found.size == (192, 128)
    assert np.corrcoef(np.ravel(found.convert("L")), mosaic[::2, ::2].ravel())[0, 1] > 0.9
    with pytest.raises(UserError, match="only a preview"):
        decode(file_of(path.rename(tmp_path / "a.tif")), upright=True)
    (path := tmp_path / "b.cr2").write_text("nonsense")
    with pytest.raises(UserError, match="a RAW file that LibRaw cannot develop"):
        decode(file_of(path), upright=True)


def test_a_photo_that_lacks_half_of_itself_is_left_out(tmp_path):
    noise = Image.fromarray(np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype="u1"))
    (path := tmp_path / "a.jpg").write_bytes(jpeg(noise)[:20_000])
    with pytest.raises(UserError, match="truncated"):
        decode(file_of(path), upright=True)


def test_a_film_is_refused_without_being_read(tmp_path, monkeypatch):
    write_photos(tmp_path / "p", "cat/a.png")
    for name in "film.mkv", "film.jpg":
        with (tmp_path / "p" / name).open("wb") as file:
            file.truncate(1_500_000_000)
    hashed = []
    monkeypatch.setattr(
        "startover.datasets.hashes._hash",
        lambda path: hashed.append(path) or file_of(tmp_path / "p/cat/a.png").hash,
    )
    assert len(load("folders", str(tmp_path / "p"), tmp_path).skipped) == 2
    assert hashed == [f"{tmp_path}/p/cat/a.png"]


@pytest.mark.slow
def test_the_largest_images_are_read_within_2_gb(tmp_path):
    (tmp_path / "p").mkdir()
    for bands, name in (4, "a.png"), (3, "b.jpg"):
        image = (pyvips.Image.black(17_000, 17_000, bands=bands) + 200).cast("uchar")
        image.copy(interpretation="srgb").write_to_file(f"{tmp_path}/p/{name}")
    script = "from startover.datasets.survey import load\n"
    script += f"print(len(load('folders', '{tmp_path}/p', '{tmp_path}').entries))"
    capped = ["bash", "-c", 'ulimit -v 2000000 && exec "$@"', "-", sys.executable, "-c", script]
    assert subprocess.run(capped, capture_output=True, text=True).stdout == "2\n"


def test_a_large_photo_is_decoded_once_however_small_its_file(tmp_path, monkeypatch):
    Image.new("RGB", (1200, 900), "teal").save(path := tmp_path / "flat.jpg")
    file, decoded, real = ImageFile(file_hash(str(path)), str(path)), [], images.decode
    expected = images.load_pixels(file, 32, upright=True)
    monkeypatch.setattr(images, "decode", lambda *a, **k: decoded.append(a) or real(*a, **k))
    with images.keeping(tmp_path / "kept", 32):
        assert not unreadable([file], tmp_path / "readable")
        assert (images.load_pixels(file, 32, upright=True) == expected).all()
        assert thumbnail(file, "flat", upright=True)[1] == "image/webp"
    assert len(decoded) == 1
