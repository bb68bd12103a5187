"""The folder of a `startover run`, and keeping it apart from the user's images."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.scalarstring import SingleQuotedScalarString

from startover.datasets.classes import Choices
from startover.errors import UserError
from startover.io.files import atomic
from startover.runs.settings import check_settings, lower_keys

SETTINGS, CORRECTIONS, PREDICTIONS = "settings.yaml", "corrections.csv", "predictions.csv"
LOG, OBEYED = "corrections.jsonl", ".corrections.jsonl"  # the log, and the last run's copy of it
HEADING = "# Chosen by `startover run`, and kept for later runs. You may edit it.\n"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def settings(self) -> dict[str, Any]:
        """Empty for a folder that no run has used."""
        file = self.path / SETTINGS
        try:
            found = yaml.safe_load(file.read_bytes()) if file.exists() else {}
        except yaml.YAMLError as error:
            raise UserError(f"{file} is not valid YAML: {error}") from error
        settings = lower_keys(found) if isinstance(found, dict) else {"datasets": found}
        datasets = settings.get("datasets") or {}
        if not isinstance(datasets, dict) or not all(
            isinstance(d, dict) for d in datasets.values()
        ):
            raise UserError(f"{file} must hold lines such as `views: 4`, and `datasets` as it was.")
        return settings | {"datasets": datasets} if found else {}

    def save_settings(self, settings: dict[str, Any]) -> None:
        """Change only the values that differ, so that the user's comments and order stay."""
        file, editor, before = self.path / SETTINGS, YAML(), self.settings()
        editor.preserve_quotes, editor.width = True, 4096
        if settings != before:
            try:
                document = editor.load(file) if before else {}
            except YAMLError as error:
                raise UserError(f"{file} is not valid YAML: {error}") from error
            _update(document, before, settings)
            with atomic(file) as temporary, temporary.open("w", encoding="utf-8") as text:
                text.write(
                    "" if before else file.read_text("utf-8") + "\n" if file.exists() else HEADING
                )
                editor.dump(document, text)

    def dataset(self) -> tuple[str, dict[str, Any]]:
        """Its name and its settings, which are empty if there is none."""
        datasets = self.settings().get("datasets", {})
        ours = (name for name, each in datasets.items() if each.get("corrections") == CORRECTIONS)
        name = next(ours, next(iter(datasets), ""))
        return name, datasets.get(name, {})


def _update(document: Any, before: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
    typed = {key if key in before else str(key).strip().lower(): key for key in document}
    for key in before.keys() - settings.keys():
        del document[typed[key]]
    for key, value in settings.items():
        if isinstance(value, dict) and isinstance(document.get(typed.get(key)), dict):
            _update(document[typed[key]], before[key], value)
        elif key not in before or value != before[key]:
            document[typed.get(key, key)] = _quoted(value)


def _quoted(value: Any) -> Any:
    """Snakemake reads an older YAML, in which such words as `no` and `off` are no text."""
    if isinstance(value, dict):
        return {_quoted(key): _quoted(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_quoted, value))
    plain = not isinstance(value, str) or not yaml.safe_dump(value).startswith("'")
    return value if plain else SingleQuotedScalarString(value)


def choices_of(dataset: Mapping[str, Any]) -> Choices:
    """From a dataset's settings as they were typed."""
    typed = {key: dataset.get(key) for key in ("unlabelled", "literal", "columns")}
    own = check_settings({"datasets": {"photos": typed | {"layout": "table"}}}).datasets["photos"]
    return Choices(own.unlabelled or (), own.literal or (), own.columns or ())


def among_images(target: Path, source: Path, images: Iterable[str]) -> bool:
    """Whether making `target` would write into the source folder, or into a folder with images."""
    target = target.resolve()
    folders = {Path(name).resolve() for name in set(map(os.path.dirname, images)) if name}
    inside = source.is_dir() and target.is_relative_to(source.resolve())
    above = next(folder for folder in target.parents or [target] if folder.exists())
    return inside or not folders.isdisjoint({target, above})
