"""The folder of a `startover run`, and keeping it apart from the user's images."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from startover.errors import UserError
from startover.io.files import atomic
from startover.io.tables import read_table
from startover.runs.settings import lower_keys

SETTINGS, CORRECTIONS, PREDICTIONS = "settings.yaml", "corrections.csv", "predictions.csv"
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
        if not isinstance(found, dict):
            raise UserError(f"{file} must hold lines such as `views: 4`.")
        return lower_keys(found)

    def save_settings(self, settings: dict[str, Any]) -> None:
        if settings != self.settings():
            with atomic(self.path / SETTINGS) as temporary:
                text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
                temporary.write_text(HEADING + text, encoding="utf-8")

    def dataset(self) -> dict[str, Any]:
        return next(iter(self.settings().get("datasets", {}).values()), {})

    def predictions(self) -> pd.DataFrame:
        """The result that the report shows."""
        file = self.path / "predictions.parquet"
        if not file.exists() or not self.dataset():
            raise UserError(
                f"{self.path} holds no result. Name the folder that `startover run` wrote."
            )
        return read_table(file)


def among_images(target: Path, source: Path, images: Iterable[str]) -> bool:
    """Whether making `target` would write into the source folder, or into a folder with images."""
    target = target.resolve()
    folders = {Path(name).resolve() for name in set(map(os.path.dirname, images))}
    inside = source.is_dir() and target.is_relative_to(source.resolve())
    above = next(folder for folder in target.parents or [target] if folder.exists())
    return inside or not folders.isdisjoint({target, above})
