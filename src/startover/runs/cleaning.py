"""Freeing the disk of all that no present result needs."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from startover.backbone.shards import EARLIER_CODES, bank_name
from startover.io.files import writing
from startover.runs import records
from startover.runs.facts import backbone_of, cropper_of
from startover.runs.paths import BACKBONES, BANKS, PIXELS, RESULTS, absolute, backbone_folder
from startover.runs.settings import Settings


def clean(settings: Settings) -> str:
    """Delete it from the working directory, and say how much that was."""
    lines, total = [], 0
    for kind, folders in _unused(settings):
        if real := [f for f in folders if f.is_dir() and not f.is_symlink()]:
            size = sum(f.lstat().st_size for each in real for f in each.rglob("*") if f.is_file())
            for folder in real:
                with writing(folder):
                    shutil.rmtree(folder)
            lines.append(f"  {size / 1e6:,.1f} MB of {kind}")
            total += size
    if settings.bank_dir and absolute(settings.bank_dir) != absolute(BANKS):
        lines.append(f"{settings.bank_dir} is left alone, because other projects may use it.")
    return "\n".join([f"Freed {total / 1e6:,.1f} MB.", *lines])


def _unused(settings: Settings) -> Iterator[tuple[str, list[Path]]]:
    results, banks, key = Path(RESULTS), Path(BANKS), backbone_of(settings).key
    backbones = {Path(backbone_folder(key, settings.image_size))}
    needed = {"_receipts"}
    for name, dataset in settings.datasets.items():
        cropper = cropper_of(settings, dataset)
        if (results / name).is_dir():  # even an unfinished bank is of use to the next run
            needed.add(bank_name(key, cropper))
        if (results / name).is_dir() and not _is_converted(results / name):
            needed |= {bank_name(key, cropper, code) for code in EARLIER_CODES}
    for record in filter(None, map(records.load, results.glob("*/bank/*/logs/bank.json"))):
        needed.add(record["settings"]["bank_name"])
        backbones |= {Path(file).parent for file in record["inputs"]}
    if not banks.is_symlink():  # a link may lead to other projects' banks
        ours = (each for each in banks.glob("*-*-" + "[0-9a-f]" * 12) if each.name not in needed)
        yield "banks that no result uses", list(ours)
    yield "backbones that no result uses", list(set(Path(BACKBONES).glob("*")) - backbones)
    yield "reduced photos and thumbnails, which are made again when needed", [Path(PIXELS)]
    yield "step folders of version 0.3", [*results.glob("*/steps"), banks / "_receipts"]


def _is_converted(folder: Path) -> bool:
    """Whether every job of the dataset's bank has ended, also those beyond the centre crops."""
    jobs = list(folder.glob("bank/*"))
    ended = all(records.load(job / "logs/bank.json") for job in jobs)
    return ended and any(job.name.startswith("other") for job in jobs)
