"""Fetching a benchmark that has a public download."""

import shutil
import tarfile
from http.client import HTTPException
from pathlib import Path

from torchvision import datasets
from torchvision.datasets.utils import download_and_extract_archive

from startover.datasets.benchmarks.catalogue import shortfall
from startover.datasets.survey import load
from startover.errors import UserError
from startover.io.files import writing

TORCHVISION = {
    "aircraft": datasets.FGVCAircraft,
    "pets": datasets.OxfordIIITPet,
    "cifar10": datasets.CIFAR10,
    "cifar100": datasets.CIFAR100,
}


def download(layout: str, path: Path, cache: str | Path, url: str | None, md5: str | None) -> None:
    """`path` appears only when all of the benchmark is there. `url` replaces torchvision's."""
    work = path.with_name(f".{path.name}.download")
    with writing(work):
        work.mkdir(parents=True, exist_ok=True)
        for left in _folders(work):  # by a killed run; a whole archive is used again
            shutil.rmtree(left)
    try:
        if url:
            download_and_extract_archive(url, work, md5=md5)
        else:
            TORCHVISION[layout](work, download=True)
        (unpacked,) = _folders(work)
        if lacking := shortfall(layout, load(layout, str(unpacked), cache).sizes):
            raise UserError(f"it holds {lacking}")
    except (
        OSError,
        EOFError,
        HTTPException,
        RuntimeError,
        ValueError,
        tarfile.TarError,
        UserError,
    ) as error:
        shutil.rmtree(work)
        raise UserError(
            f"Cannot get {layout} from {url or 'its official address'}: {error}\n"
            f"Run again, or unpack a copy as {path}."
        ) from error
    with writing(path):
        unpacked.replace(path)
        shutil.rmtree(work)


def _folders(work: Path) -> list[Path]:
    return [entry for entry in work.iterdir() if entry.is_dir()]
