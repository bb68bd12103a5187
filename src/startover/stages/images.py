"""List the distinct images, and decode each, so that a bad file stops the run at its start."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from startover.backbone.images import ImageFile, decode
from startover.datasets.survey import load
from startover.errors import UserError, listed
from startover.progress import Progress
from startover.tables import write_table


def run(*, out: Path, layout: str, path: str, cache: Path, expected: dict[str, str]) -> None:
    dataset = load(layout, path, cache, expected)
    paths = dict(zip(dataset.hashes, (entry.path for entry in dataset.entries), strict=True))
    progress, problems = Progress(len(paths), "images checked"), []
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        for problem in pool.map(_problem, map(ImageFile._make, paths.items())):
            problems += [problem] if problem else []
            progress.advance()
    (out / "unreadable.txt").unlink(missing_ok=True)
    if problems:
        (out / "unreadable.txt").write_text("\n".join(problems) + "\n", encoding="utf-8")
        raise UserError(
            f"{path} lists files that are no readable images. Mend or remove them; "
            f"{out}/unreadable.txt has them all:{listed(problems)}"
        )
    images = pd.DataFrame(dataset.images(), columns=["hash", "trained"])
    write_table(out / "images.parquet", images.assign(path=images["hash"].map(paths)))


def _problem(file: ImageFile) -> str | None:
    try:
        decode(file, upright=True)
    except UserError as error:
        return str(error)
    return None
