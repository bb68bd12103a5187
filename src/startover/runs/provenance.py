"""Which settings decided a result, as the records of its steps tell."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from startover.runs.records import history
from startover.runs.settings import DatasetSettings, Settings


def settings_behind(files: Iterable[Path]) -> dict[str, Any]:
    """With the defaults and the estimates worked out."""
    used: dict[str, Any] = {}
    for record in history(files):
        used |= record["settings"] | record["settings"].get("tuning", {}) | record["estimated"]
        used |= {"classes_estimated": True} if record["estimated"] else {}
    names = [*Settings.model_fields, *DatasetSettings.model_fields, "classes_estimated"]
    return {name: used[name] for name in names if used.get(name) is not None}
