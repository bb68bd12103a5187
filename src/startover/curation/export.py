"""`startover export`: a folder per class and cluster."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from startover.curation.edits import editing
from startover.curation.folder import RunFolder, among_images
from startover.curation.result import NO_CLUSTER
from startover.errors import UserError
from startover.io.files import writing
from startover.io.tables import write_embeddings

MOST_BYTES = 200  # of a name; file systems allow 255
MARK = ".startover-export"


def export(folder: Path, to: Path | None, copy: bool) -> str:
    """Returns what it did, in a sentence."""
    run, target = RunFolder(folder), (to or folder / "sorted").resolve()
    with editing(folder) as (result, found):
        features = result.features(last := result.last()) if target.suffix == ".parquet" else None
    if among_images(target, Path(run.dataset()[1]["path"]), found["path"]):
        raise UserError(f"{target} lies among your images. Name a folder elsewhere.")
    kept = found["split"] != "excluded"
    if features is not None:
        if target.exists():
            raise UserError(f"{target} exists already. Name a new file.")
        judged = last["cluster"] != NO_CLUSTER
        write_embeddings(target, found[kept & judged], features[kept[judged]])
        return f"Wrote the features of {(kept & judged).sum():,} images to {target}"
    if (found := found[kept & (found["path"] != "")]).empty:
        raise UserError(f"{folder} has no images to export. Its predictions.csv has the clusters.")
    with writing(target):
        if target.exists() and os.listdir(target) and not _only_our_links(target):
            raise UserError(
                f"{target} holds files that an export would replace. Name a new folder."
            )
        target.mkdir(parents=True, exist_ok=True)
        earlier = list(target.iterdir())
        with tempfile.TemporaryDirectory(prefix=".export-", dir=target) as work:
            folders = _fill(fresh := Path(work, "new"), found, copy)
            for path in earlier:
                path.rename(Path(work, f"old {path.name}"))
            for path in list(fresh.iterdir()):
                path.rename(target / path.name)
    kind = "Copied" if copy else "Linked"
    return f"{kind} {len(found):,} images into {folders} folders in {target}"


def _only_our_links(target: Path) -> bool:
    """Whether this is an earlier export, in which every link is still where we put it."""
    mark = target / MARK
    return mark.is_file() and mark.read_text("utf-8") == _contents(target)


def _contents(target: Path) -> str:
    paths = (path for path in target.rglob("*") if path.name not in (MARK, ".DS_Store"))
    return "\n".join(sorted(f"{path.is_symlink()} {path.relative_to(target)}" for path in paths))


def _fill(target: Path, found: pd.DataFrame, copy: bool) -> int:
    target.mkdir()
    folders: set[str] = set()
    unnamed = ("cluster " + found["cluster"].astype("str")).mask(found["outlier"], "outliers")
    unnamed = unnamed.mask(found["cluster"] == NO_CLUSTER, "unsorted")  # restored since the run
    for (_, name), members in found.groupby(
        [found["label"].isna(), found["label"].fillna(unnamed)]
    ):
        place = target / plain_name(name, folders)
        place.mkdir()
        files: set[str] = set()
        for path in members["path"]:
            if not os.path.exists(path):
                raise UserError(f"{path} is gone. Run `startover run` again first.")
            stem, suffix = os.path.splitext(os.path.basename(path))
            (shutil.copy2 if copy else os.symlink)(
                path, place / plain_name(stem, files, suffix[:20])
            )
    if not copy:
        (target / MARK).write_text(_contents(target), encoding="utf-8")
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
