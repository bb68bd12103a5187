"""List the distinct images, and decode each, so that a bad file stops the run at its start."""

from pathlib import Path
from typing import Any

import pandas as pd

from startover.datasets.readable import unreadable
from startover.datasets.survey import load, readable_cache
from startover.errors import UserError, listed
from startover.io.images import ImageFile
from startover.io.tables import write_table


def run(*, out: Path, location: dict[str, Any], data: dict[str, str]) -> None:
    dataset, path = load(**location, expected=data), location["path"]
    entries = dict(zip(dataset.hashes, dataset.entries, strict=True))
    files = (ImageFile(image, entry.path) for image, entry in entries.items())
    causes = unreadable(files, readable_cache(location["cache"], path))
    (out / "unreadable.txt").unlink(missing_ok=True)
    if problems := [f"{entries[image].path}: {cause}" for image, cause in causes.items()]:
        (out / "unreadable.txt").write_text("\n".join(problems) + "\n", encoding="utf-8")
        raise UserError(
            f"{path} lists files that are no readable images. Get them again; "
            f"{out}/unreadable.txt has them all:{listed(problems)}"
        )
    images = pd.DataFrame(dataset.images(), columns=["hash", "trained"])
    write_table(out / "images.parquet", images.assign(id=[entries[h].id for h in images["hash"]]))
