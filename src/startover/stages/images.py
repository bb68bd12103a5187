"""List the distinct images, and decode each, so that a bad file stops the run at its start."""

from pathlib import Path
from typing import Any

import pandas as pd

from startover.datasets.readable import unreadable
from startover.datasets.survey import EMBEDDINGS, load, readable_cache
from startover.errors import UserError, listed
from startover.io.images import ImageFile
from startover.io.tables import write_table


def run(*, out: Path, location: dict[str, Any], data: dict[str, str], test: bool = False) -> None:
    """With `test`, every image of the test split, and otherwise the others."""
    dataset, path = load(**location, expected=data), location["path"]
    entries = {image: entry for entry, image in (dataset.tests if test else dataset.whole)}
    files = (ImageFile(image, entry.path) for image, entry in entries.items())
    causes = (
        {}
        if location["layout"] == EMBEDDINGS
        else unreadable(files, readable_cache(location["cache"], path))
    )
    (out / "unreadable.txt").unlink(missing_ok=True)
    if problems := [f"{entries[image].path}: {cause}" for image, cause in causes.items()]:
        (out / "unreadable.txt").write_text("\n".join(problems) + "\n", encoding="utf-8")
        raise UserError(
            f"{path} lists files that are no readable images. Get them again; "
            f"{out}/unreadable.txt has them all:{listed(problems)}"
        )
    if test:
        rows = sorted((image, False, entry.id) for entry, image in dataset.tests)
    else:
        rows = [(image, trained, entries[image].id) for image, trained in dataset.images()]
    write_table(out / "images.parquet", pd.DataFrame(rows, columns=["hash", "trained", "id"]))
