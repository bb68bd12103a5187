"""Telling without Snakemake that nothing has changed since a run of the command ended."""

from contextlib import suppress
from pathlib import Path

from startover.errors import UserError
from startover.io.files import digest, read_json, write_json
from startover.runs.facts import Facts
from startover.runs.installation import PACKAGE, WORKFLOW_ROOT
from startover.runs.paths import CACHE, RESULTS

STAMP = Path(CACHE, "stamp.json")
SHOWN = ("report.html", "model.safetensors", "predictions.parquet", "predictions.csv")


def write(facts: Facts, result: Path) -> None:
    write_json(STAMP, {"state": _state(facts), "result": str(result)})


def current_result(facts: Facts) -> Path | None:
    """The last run's result, if the settings, data, code and files are all as it left them."""
    with suppress(UserError):
        stamp = read_json(STAMP)
        return Path(stamp["result"]) if stamp["state"] == _state(facts) else None
    return None


def _state(facts: Facts) -> str:
    files = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.html"), *PACKAGE.rglob("*.css")]
    files += [WORKFLOW_ROOT / "Snakefile", *(WORKFLOW_ROOT / "workflow").rglob("*.smk")]
    files += [*Path(RESULTS, facts.name).rglob("*"), *map(Path, SHOWN)]
    found = {str(file): file.stat() for file in files if file.is_file()}
    times = {name: (status.st_size, status.st_mtime_ns) for name, status in found.items()}
    settings = facts.settings.model_dump()
    return digest([settings, facts.backbone_key, facts.survey.fingerprints, times])
