"""List the distinct images, and decode each, so that a bad file stops the run at its start."""

from pathlib import Path
from typing import Any

import pandas as pd

from startover.backbone.images import ImageFile
from startover.datasets.readable import unreadable
from startover.datasets.survey import load, readable_cache
from startover.errors import UserError, listed
from startover.tables import write_table


def run(
    *,
    out: Path,
    layout: str,
    path: str,
    options: dict[str, Any],
    cache: Path,
    expected: dict[str, str],
) -> None:
    dataset = load(layout, path, cache, expected, **options)
    paths = dict(zip(dataset.hashes, (entry.path for entry in dataset.entries), strict=True))
    causes = unreadable(map(ImageFile._make, paths.items()), readable_cache(cache, path))
    (out / "unreadable.txt").unlink(missing_ok=True)
    if problems := [f"{paths[image]}: {cause}" for image, cause in causes.items()]:
        (out / "unreadable.txt").write_text("\n".join(problems) + "\n", encoding="utf-8")
        raise UserError(
            f"{path} lists files that are no readable images. Get them again; "
            f"{out}/unreadable.txt has them all:{listed(problems)}"
        )
    images = pd.DataFrame(dataset.images(), columns=["hash", "trained"])
    write_table(out / "images.parquet", images.assign(path=images["hash"].map(paths)))
