"""Images and banks that cost as much to process as real ones."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from startover.backbone.tokens import unrounded
from startover.bank.packing import pack
from startover.bank.shards import write_shard
from startover.datasets.benchmarks.classes import CUB
from startover.io.files import content_hash
from startover.io.images import ImageFile


def generate_photo(path: Path, kind: int, number: int) -> ImageFile:
    """Photos of one kind share their mean colour and their contrasts."""
    colour, contrast = np.random.default_rng(kind).uniform([[60], [10]], [[200], [60]], (2, 3))
    noise = np.random.default_rng([kind, number]).normal(size=(30, 40, 3))
    pixels = (colour + contrast * noise).clip(0, 255).astype(np.uint8)
    Image.fromarray(pixels).resize((500, 375), Image.Resampling.BILINEAR).save(path)
    return ImageFile(content_hash(path.read_bytes()), str(path))


def generate_photos(folder: Path, count: int) -> list[ImageFile]:
    return [generate_photo(folder / f"{number}.jpg", number, 0) for number in range(count)]


def generate_cub(folder: Path, classes: int, each: int) -> list[ImageFile]:
    """CUB's layout, with `each` training images a class, which are returned, and as many to test.

    Half of the classes are old. Only their test images are ever read, so only those are listed.
    """
    new = sorted(set(range(1, 201)) - set(CUB))
    kinds = sorted(CUB)[: classes // 2] + new[: classes // 2]
    rows = [(kind, n) for n in range(2 * each) for kind in kinds if n < each or kind in CUB]
    (folder / "images").mkdir(parents=True)
    paths = [folder / f"images/{kind}-{number}.jpg" for kind, number in rows]
    lists = {
        "images": enumerate(path.name for path in paths),
        "image_class_labels": enumerate(kind for kind, _ in rows),
        "train_test_split": enumerate(int(number < each) for _, number in rows),
        "classes": ((kind, f"kind-{kind}") for kind in kinds),
    }
    for name, lines in lists.items():
        (folder / f"{name}.txt").write_text("".join(f"{key} {value}\n" for key, value in lines))
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(generate_photo, paths, *zip(*rows, strict=True)))[: classes * each]


def generate_bank(
    bank: Path, images: Sequence[str], views: int, shape: tuple[int, int], per_shard: int = 800
) -> None:
    """A bank of random (T, D) tokens, which repeat from shard to shard."""
    keys = [(image, view) for image in sorted(set(images)) for view in range(views)]
    size = min(per_shard, len(keys))
    normed = torch.randn((size, *shape), generator=torch.Generator().manual_seed(0))
    packed = pack(unrounded(normed.half(), normed[:, 0])).numpy()
    for start in range(0, len(keys), size):
        held = keys[start : start + size]
        write_shard(bank, held, packed[: len(held)])
