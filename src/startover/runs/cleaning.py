"""Freeing the disk of all that no wanted result needs."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from startover.bank.shards import EARLIER_CODES, bank_name, present_version
from startover.errors import UserError
from startover.io.files import writing
from startover.runs import places, records, showing
from startover.runs.facts import backbone_of, cropper_of
from startover.runs.migration import migrate
from startover.runs.paths import (
    BACKBONES,
    BANKS,
    PAPER,
    PIXELS,
    RESULTS,
    TABLES,
    absolute,
    backbone_folder,
)
from startover.runs.project import Project
from startover.runs.publishing import original


def clean(project: Project, *, dry: bool = False) -> str:
    """Delete it from the working directory, and say how much that was."""
    lines, total, settings = [], 0, project.settings
    for kind, paths in list(_unused(project)):
        if real := [path for path in paths if path.exists() and not path.is_symlink()]:
            size = sum(f.lstat().st_size for p in real for f in (p, *p.rglob("*")) if f.is_file())
            delete([] if dry else real)
            lines.append(f"  {size / 1e6:,.1f} MB of {kind}")
            total += size
    if settings.bank_dir and absolute(settings.bank_dir) != absolute(BANKS):
        lines.append(f"{settings.bank_dir} is left alone, because other projects may use it.")
    return "\n".join([f"{'Would free' if dry else 'Freed'} {total / 1e6:,.1f} MB.", *lines])


def delete(paths: list[Path]) -> None:
    for path in paths:
        with writing(path):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        with suppress(OSError):
            if len(path.parts) > 3:  # within a dataset's steps
                os.removedirs(path.parent)


def unwanted_steps(project: Project, dataset: str) -> list[Path]:
    """The stored files that neither the present settings nor a shown file or table need."""
    migrate(project, dataset)
    logs = {each.parent: each for each in showing.store(dataset).rglob(records.LOGS)}
    own = {f: [*filter(Path.is_file, f.iterdir()), logs[f]] for f in logs}
    ledger = showing.read_ledger(dataset)
    shown = {path: was for path, was in ledger["shown"].items() if os.path.lexists(path)}
    wanted = [*map(Path, shown.values()), *Path(PAPER).glob("*.*"), *Path(TABLES).glob("*.*")]
    for path in [*shown, *ledger["hidden"]]:
        with suppress(UserError):
            wanted.append(Path(original(project, path)))
    for folder, files in own.items():
        # An unfinished training may have no file yet.
        wanted += (f for f in (*files[:-1], folder / "losses.parquet") if _is_present(project, f))
    needed = {file.parent for file in wanted} | {showing.store(dataset)}
    needed |= {record["log"].parents[1] for record in records.history(wanted)}
    return [path for folder in own.keys() - needed for path in own[folder]]


def _is_present(project: Project, file: Path) -> bool:
    place = places.parse(str(file))
    with suppress(UserError):
        return original(project, f"{RESULTS}/{place.dataset}/{place.plain}") == str(file)
    return False


def _unused(project: Project) -> Iterator[tuple[str, list[Path]]]:
    results, banks, settings = Path(RESULTS), Path(BANKS), project.settings
    key, leaving = backbone_of(settings).key, set[Path]()
    backbones, needed = {Path(backbone_folder(key, settings.image_size))}, {"_receipts"}
    for name, dataset in settings.datasets.items():
        if not (results / name).is_dir():
            continue
        cropper = cropper_of(settings, dataset)
        needed.add(bank_name(key, cropper, present_version()))  # even an unfinished one is of use
        with suppress(UserError):  # without its data, nothing is known of a dataset's settings
            project.facts(name).check(settings.method)
            leaving |= set(steps := unwanted_steps(project, name))
            yield (
                f"steps of '{name}' under other settings, which no shown file or table needs",
                steps,
            )
        if not _is_converted(showing.store(name)):
            cropper.pop("whole", None)
            needed |= {bank_name(key, cropper, code) for code in EARLIER_CODES}
    staying = (file for file in results.glob("[!_]*/**/logs/*.json") if file.parent not in leaving)
    for record in filter(None, map(records.load, staying)):
        needed.add(record["settings"].get("bank_name"))
        backbones |= {Path(file).parent for file in record["inputs"]}
    if not banks.is_symlink():  # a link may lead to other projects' banks
        ours = (each for each in banks.glob("*-*-" + "[0-9a-f]" * 12) if each.name not in needed)
        yield "banks that no result uses", list(ours)
    yield "backbones that no result uses", list(set(Path(BACKBONES).glob("*")) - backbones)
    yield "reduced photos and thumbnails, which are made again when needed", [Path(PIXELS)]
    yield "step folders of version 0.3", [*results.glob("*/steps"), banks / "_receipts"]


def _is_converted(store: Path) -> bool:
    """Whether every job of the dataset's bank has ended, also those beyond the centre crops."""
    jobs = list(store.glob("bank/**/logs"))
    ended = all(records.load(job / "bank.json") for job in jobs)
    return ended and any(job.parent.name.startswith("other") for job in jobs)
