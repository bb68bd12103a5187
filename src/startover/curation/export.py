"""`startover export`: a folder per class and cluster."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path

import pandas as pd

from startover.curation.boxes import UNKNOWN, check_labels, crop_name, write_back, write_crop
from startover.curation.curated import Curated
from startover.curation.folder import RunFolder, among_images
from startover.curation.state import NO_CLUSTER
from startover.errors import UserError
from startover.io.files import atomic, writing
from startover.io.images import ImageFile
from startover.io.tables import write_embeddings
from startover.runtime.progress import log

MOST_BYTES = 200  # of a name; file systems allow 255
MARK, WORK = ".startover-export", ".export-"
LITTER = re.compile(
    r"thumbs\.db|desktop\.ini|\.ds_store|\.directory|\._.*", re.IGNORECASE
)  # of file managers


def export(folder: Path, to: Path | None, copy: bool) -> str:
    """Returns what it did, in a sentence. Without `to`, it takes the first free usual place."""
    curated = Curated(folder)
    now, usual = curated.look(), (folder / f"sorted{f'-{n}' * (n > 1)}" for n in count(1))
    for name, doubt in curated.doubts().items():
        log.warning(f"Not every edit of {name} counts, because {doubt}.")
    found, target = now.table, (to or next(filter(_is_replaceable, usual))).resolve()
    dataset = RunFolder(folder).dataset()[1]
    source, boxed = Path(dataset["path"]), "box" in found
    if among_images(target, source, found["path"]):
        raise UserError(f"{target} lies among your images. Name a folder elsewhere.")
    kept = found["split"] != "excluded"
    if target.suffix == ".parquet":
        if target.exists():
            raise UserError(f"{target} exists already. Name a new file.")
        features = curated.result.features(now.last)
        kept &= features.any(axis=1)
        write_embeddings(target, found[kept], features[kept])
        return f"Wrote the features of {kept.sum():,} images to {target}"
    if (found := found[kept & (found["path"] != "")]).empty:
        raise UserError(f"{folder} has no images to export. Its predictions.csv has the clusters.")
    if boxed:
        check_labels(dataset, now.table)
    with writing(target):
        if not _is_replaceable(target):
            raise UserError(
                f"{target} holds files that an export would replace. Name a new folder."
            )
        target.mkdir(parents=True, exist_ok=True)
        for abandoned in target.glob(f"{WORK}*"):
            shutil.rmtree(abandoned)
        earlier = [path for path in target.iterdir() if path.name != MARK]
        with tempfile.TemporaryDirectory(prefix=WORK, dir=target) as work:
            fresh, place = Path(work, "new"), shutil.copy2 if copy else os.symlink
            folders = _fill(fresh / "crops" if boxed else fresh, found, place)
            if boxed:
                names = _names(now.table, UNKNOWN, UNKNOWN).where(kept)
                write_back(source, now.table.assign(name=names), fresh / "boxes", place)
            # The mark covers both exports for as long as a kill could leave parts of each.
            ours = set() if copy or boxed else _contents(fresh)
            _mark(target, _contents(target) | ours)
            for path in earlier:
                path.rename(Path(work, f"old {path.name}"))
            for path in list(fresh.iterdir()):
                path.rename(target / path.name)
        _mark(target, ours)
    if boxed:
        return (
            f"Wrote {len(found):,} boxes with their labels to {target / 'boxes'}, and their crops "
            f"into {folders} folders in {target / 'crops'}"
        )
    kind = "Copied" if copy else "Linked"
    return f"{kind} {len(found):,} images into {folders} folders in {target}"


def _is_replaceable(target: Path) -> bool:
    """Whether all that it holds are links of an earlier export, each still where we put it."""
    mark = target / MARK
    return _contents(target) <= set(mark.read_text("utf-8").split("\n") if mark.is_file() else ())


def _contents(target: Path) -> set[str]:
    paths = (path.relative_to(target) for path in target.rglob("*"))
    own = (path for path in paths if not path.parts[0].startswith((WORK, MARK, f".{MARK}")))
    return {f"{(target / p).is_symlink()} {p}" for p in own if not LITTER.fullmatch(p.name)}


def _mark(target: Path, contents: set[str]) -> None:
    with atomic(target / MARK) as temporary:
        temporary.write_text("\n".join(sorted(contents)), encoding="utf-8")


def _names(found: pd.DataFrame, outliers: str, unsorted: str) -> pd.Series:
    """Each row's class or cluster. One that was restored since the run is `unsorted`."""
    unnamed = ("cluster " + found["cluster"].astype("str")).mask(found["outlier"], outliers)
    return found["label"].fillna(unnamed.mask(found["cluster"] == NO_CLUSTER, unsorted))


def _fill(target: Path, found: pd.DataFrame, place: Callable[[str, Path], object]) -> int:
    folders, targets = set[str](), {}
    names = _names(found, "outliers", "unsorted")
    for (_, name), members in found.groupby([found["label"].isna(), names]):
        (folder := target / plain_name(name, folders)).mkdir(parents=True)
        files: set[str] = set()
        for id_, path, image in members[["id", "path", "hash"]].to_numpy():
            if not os.path.exists(path):
                raise UserError(f"{path} is gone. Run `startover run` again first.")
            stem, suffix = os.path.splitext(os.path.basename(path))
            stem, suffix = (crop_name(id_), ".jpg") if "box" in found else (stem, suffix[:20])
            targets[folder / plain_name(stem, files, suffix)] = ImageFile(image, path)
    for each, file in sorted(targets.items(), key=lambda pair: pair[1]):  # photo by photo
        write_crop(file, each) if "box" in found else place(file.path, each)
    return len(folders)


def plain_name(text: str, taken: set[str], suffix: str = "") -> str:
    """One part of a path, which is not in `taken` in any letter case, and is added to it."""
    stem = re.sub(r'[\\:*?"<>|\x00-\x1f]', "_", text.replace("/", " - "))
    stem = stem.encode()[:MOST_BYTES].decode(errors="ignore").strip(" .-") or "_"
    name = stem + suffix
    while name.casefold() in taken:
        stem = f"{stem} ({len(taken)})"
        name = stem + suffix
    taken.add(name.casefold())
    return name
