"""Taking over the steps of versions 0.4 and 0.5, which lay at the paths that now only show them."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from startover.errors import UserError
from startover.io.files import atomic, same_content, writing
from startover.runs import places, records, showing
from startover.runs.axes import AXES
from startover.runs.facts import Facts
from startover.runs.paths import ALL_SEEDS, RESULTS, STEPS
from startover.runs.project import Project
from startover.runs.records import Record
from startover.runtime.progress import log

WITHOUT_RESULT = ("publish", "download")


def migrate(project: Project, dataset: str) -> None:
    """Each step is stored under the settings that its record names. What is shown stays."""
    folder = Path(RESULTS, dataset)
    if project.inherited or not (folder / records.LOGS / "labels.json").exists():
        return
    facts = project.facts(dataset)
    if not (showing.store(dataset) / "shown.json").exists():
        log.info(f"The steps of an earlier version move to {showing.store(dataset)}.")
        _store(facts, [file for file in folder.rglob("logs/*.json") if STEPS not in file.parts])
    earlier = [logs for logs in folder.rglob(records.LOGS) if STEPS not in logs.parts]
    with writing(folder):
        for each in [folder / "bank", *sorted(earlier, key=lambda logs: -len(logs.parts))]:
            shutil.rmtree(each, ignore_errors=True)


def _store(facts: Facts, found: list[Path]) -> None:
    steps = [r for r in filter(None, map(records.load, found)) if r["stage"] not in WITHOUT_RESULT]
    moved = {str(f): _stored(facts, record, f) for record in steps for f in records.files(record)}
    for record in steps:
        files = {file: Path(moved[str(file)]) for file in records.files(record)}
        for file in filter(Path.exists, files):
            _link(file, files[file])
        log_file = next(iter(files.values())).parent / records.LOGS / record["log"].name
        with suppress(UserError):
            _link(record["log"], log_file)
        sizes = {files[file].name: record["files"][file.name] for file in files}
        inputs = {moved.get(file, file): id_ for file, id_ in record["inputs"].items()}
        earlier = [*records.history(map(Path, record["inputs"])), record]
        data = records.data_behind(each["settings"] for each in earlier)
        data.pop("truth", None)  # its fingerprint is now taken otherwise
        records.save(record | {"log": log_file, "files": sizes, "inputs": inputs, "data": data})
    shown = {path: moved[path] for path in moved if places.parse(path).plain[:5] != "bank/"}
    for path in filter(showing.is_copy, list(shown)):
        fixed = Path(*Path(path).parts[:3], os.path.basename(path))
        shown |= {str(fixed): shown[path]} if same_content(fixed, Path(path)) else {}
    with showing.changing_ledger(facts.name) as ledger:
        ledger["shown"] = shown
    for path, original in shown.items():
        if not showing.is_copy(path) and os.path.exists(original):
            showing.show(path, original)


def _stored(facts: Facts, record: Record, file: Path) -> str:
    place, axes = places.parse(str(file)), _axes(facts, record)
    plain = place.plain
    if record["stage"] in ("baseline", "retrain"):
        plain = plain.replace("model.safetensors", "block.safetensors")
    if record["stage"] in ("pack", "number"):
        plain = plain.replace(ALL_SEEDS, f"seed-{axes['seeds'][0]}")
    return places.stored_under(facts.name, axes, plain, facts.baselines)


def _axes(facts: Facts, record: Record) -> dict[str, Any]:
    """The configured ones stand in for those that no record names."""
    axes = facts.axes | {"framing": "centre"}
    for each in [*records.history(map(Path, record["inputs"])), record]:
        used = each["settings"] | each["settings"].get("tuning", {})
        used |= {"flip": used["cropper"]["flip"]} if "cropper" in used else {}
        axes |= {name: used[name] for name in AXES if used.get(name) is not None}
        if each["stage"] == "backbone":
            weights = used.get("weights", "").removesuffix("-int8")[-12:] or None
            axes |= {"weights": weights, "int8": used.get("int8", False)}
        elif each["stage"] == "labels":
            axes |= {"hide": used["hide"], "long_tail": None}
            axes["split_seed"] = (used["hide"] is not None and used["split_seed"]) or 0
        elif each["stage"] == "select":
            axes["strategy"] = "neighbours" if used["constrained"] else "unconstrained"
    usual = axes["neighbours"] in ("auto", facts.neighbours) and not facts.axes["neighbours"]
    return axes | {"neighbours": None} if usual else axes


def _link(original: Path, path: Path) -> None:
    with atomic(path) as temporary:
        try:
            temporary.hardlink_to(original)
        except OSError:
            shutil.copy2(original, temporary)
