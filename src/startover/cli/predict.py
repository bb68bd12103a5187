"""`startover predict`."""

import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

from startover.datasets.entries import Skipped
from startover.datasets.hashes import hash_files
from startover.datasets.readable import too_much_to_read, unreadable
from startover.datasets.tree import find_images
from startover.errors import UserError, listed
from startover.io.images import ImageFile
from startover.io.tables import guarded, write_csv
from startover.portable import Model


def predict(model: Path, paths: list[Path], out: Path | None) -> None:
    """A file that cannot be read gets a row too, with the cause under `problem`."""
    for path in model, *paths:
        if not path.exists():
            raise UserError(f"There is no folder or file {path}.")
    if out and out.exists():
        raise UserError(f"{out} exists already. Name a new file.")
    loaded = Model(model / "model.safetensors" if model.is_dir() else model)
    files, skipped = _images(paths)
    problems = [f"{path}: {cause}" for path, cause in skipped]
    if not files:
        raise UserError(f"There is no readable image.{listed(problems)}")
    if problems:
        print(f"{len(problems)} files cannot be read:{listed(problems)}", file=sys.stderr)
    found = loaded.predict(files).astype({"cluster": "Int64", "confidence": float}).round(4)
    table = pd.concat([found, pd.DataFrame(skipped, columns=["path", "problem"])])
    if out:
        write_csv(out, table)
    else:
        guarded(table).to_csv(sys.stdout, index=False)


def _images(paths: list[Path]) -> tuple[list[ImageFile], list[Skipped]]:
    names: list[str] = []
    skipped: list[Skipped] = []
    for path in paths:
        found, others = find_images(Path(os.path.abspath(path)))
        names, skipped = names + found, skipped + others
    refused = too_much_to_read(names)
    names = [n for n in names if n not in refused]
    skipped = [*skipped, *map(Skipped._make, refused.items())]
    with tempfile.TemporaryDirectory() as cache:
        files = list(map(ImageFile, hash_files(names, Path(cache, "hashes"), "The command"), names))
        causes = unreadable(files, Path(cache, "readable"))
    skipped += [Skipped(file.path, causes[file.hash]) for file in files if file.hash in causes]
    return [file for file in files if file.hash not in causes], skipped
