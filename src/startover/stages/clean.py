"""Delete the steps, banks and backbones that no wanted result needs."""

from pathlib import Path
from typing import Any

from startover.errors import UserError
from startover.runs.cleaning import clean
from startover.runs.project import Project


def run(*, out: Path, config: dict[str, Any]) -> None:
    if len(list(Path(".snakemake/locks").glob("*.output.lock"))) > 1:
        raise UserError(
            "Another run is at work here, whose steps may not be shown yet. Wait for it."
        )
    print(clean(Project(config)), flush=True)
