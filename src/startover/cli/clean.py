"""`startover clean`."""

from contextlib import chdir
from pathlib import Path

from startover.cli.driver import only_run_in
from startover.curation.folder import RunFolder
from startover.errors import UserError
from startover.runs import cleaning
from startover.runs.paths import RESULTS
from startover.runs.project import Project


def clean(folder: Path) -> None:
    settings = RunFolder(folder).settings()
    if not settings or not (folder / RESULTS).is_dir():
        raise UserError(
            f"{folder} is no folder that `startover run` wrote. Where you run Snakemake yourself, "
            "ask it for the target `clean`, with your usual settings."
        )
    # A folder that names no framing is older than that setting.
    with only_run_in(folder), chdir(folder):
        print(cleaning.clean(Project({"framing": "centre"} | settings)))
