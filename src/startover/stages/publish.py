"""Show stored files at a dataset's own paths, and hide those of other settings or data."""

import os
from pathlib import Path

from startover.io.files import read_json
from startover.runs import records, showing
from startover.runtime.progress import log


def run(*, out: Path, described: str) -> None:
    """The file `described` holds a `Publication`."""
    job = read_json(Path(described))
    with showing.changing_ledger(job["dataset"]) as ledger:
        shown, files = ledger["shown"], job["files"]
        for path, original in files.items():
            showing.show(path, original)
        shown |= files
        stale = {
            p: shown[p]
            for p, id_ in job["stale"].items()
            if p in shown and _is_stale(p, shown[p], id_)
        }
        # A copy whose original is gone may be all that is left of a result.
        hidden = [
            path
            for path, original in (stale | job["replaced"]).items()
            if shown.get(path) == original and path not in files
            if os.path.exists(original) or os.path.islink(path)
        ]
        strays = [path for path, wanted in job["strays"].items() if not showing.shows(path, wanted)]
        for path in [*hidden, *strays]:
            showing.remove(path)
            shown.pop(path, None)
        shown |= {p: wanted for p, wanted in job["strays"].items() if os.path.lexists(p)}
        ledger["hidden"] = sorted({*ledger["hidden"], *hidden} - shown.keys())
        ledger["axes"] = job["axes"]
    if results := sorted({os.path.dirname(path) for path in hidden if showing.is_copy(path)}):
        log.warning(
            f"Other settings or data made the results in {', '.join(results)}, so those are "
            f"hidden. They stay in {out}, and come back with their settings and data."
        )


def _is_stale(path: str, original: str, planned_id: str) -> bool:
    """This run may have made it again."""
    record = records.maker(Path(original)) or {}
    return record.get("id") == planned_id or not showing.shows(path, original)
