"""Which settings and which code decided a result, as the records of its steps tell."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from startover.runs.records import history
from startover.runs.settings import DatasetSettings, Settings


def settings_behind(files: Iterable[Path]) -> dict[str, Any]:
    """With the defaults and the estimates worked out."""
    used: dict[str, Any] = {}
    for record in history(files):
        own = record["settings"] | record["settings"].get("tuning", {}) | record["estimated"]
        used |= {name: value for name, value in own.items() if value is not None}
        used |= {"classes_estimated": True} if record["estimated"] else {}
    names = [*Settings.model_fields, *DatasetSettings.model_fields, "classes_estimated"]
    return {name: used[name] for name in names if name in used}


def accepted_behind(files: Iterable[Path]) -> list[dict[str, Any]]:
    """The stages of which `--touch` accepted steps that other code had made."""
    accepted = (record for record in history(files) if record.get("made_by"))
    steps = Counter((record["stage"], record["made_by"], record["code"]) for record in accepted)
    return [
        {"stage": stage, "steps": count, "made_by": old, "accepted_for": new}
        for (stage, old, new), count in steps.items()
    ]
