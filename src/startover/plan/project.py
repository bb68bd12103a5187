"""The plan of a working directory: its settings, its datasets and their steps."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from startover.config import check_settings
from startover.datasets.survey import Survey, load, survey
from startover.errors import UserError, suggest
from startover.plan.data import RESULTS, Data, backbone_step, dataset_path
from startover.plan.methods import METHODS, final_steps
from startover.plan.state import drop_broken_receipt
from startover.plan.step import OUTPUTS, File, Step, lineage


class Project:
    """A dataset is read when a target first needs it, so the others may be absent."""

    def __init__(self, config: Mapping[str, Any], cache: str) -> None:
        self.settings, self.cache = check_settings(config), cache
        self.surveys: dict[str, Survey] = {}
        self._data: dict[str, Data] = {}
        self._finals: dict[tuple[str, str], list[Step]] = {}
        self._steps: dict[str, Step] = {}
        self._register(backbone_step(self.settings))

    def freeze(self) -> str:
        """The plan's premises as text, from which another process gets the same plan."""
        surveys = {name: asdict(found) for name, found in self.surveys.items()}
        return json.dumps([self.settings.model_dump(), self.cache, surveys])

    @classmethod
    def thaw(cls, frozen: str) -> "Project":
        config, cache, surveys = json.loads(frozen)
        project = cls(config, cache)
        project.surveys = {name: Survey(**found) for name, found in surveys.items()}
        return project

    def data(self, name: str) -> Data:
        if name not in self._data:
            if name not in self.settings.datasets:
                raise UserError(
                    f"There is no dataset '{name}'. {suggest(name, list(self.settings.datasets))} "
                    "To add one, name it under `datasets` in the config file."
                )
            if name not in self.surveys:
                dataset = self.settings.datasets[name]
                found = load(dataset.layout, dataset_path(name, dataset), Path(self.cache))
                self.surveys[name] = survey(found)
            data = self._data[name] = Data(name, self.settings, self.surveys[name], self.cache)
            self._register(data.manifest, data.truth, data.images, *data.bank_parts)
            for part in data.bank_parts:
                drop_broken_receipt(part, data.bank)
        return self._data[name]

    def finals(self, name: str, method: str) -> list[Step]:
        if method not in METHODS:
            raise UserError(f"There is no method '{method}'. Choose from: {', '.join(METHODS)}.")
        if (name, method) not in self._finals:
            self._finals[name, method] = final_steps(self.data(name), method)
            self._register(*self._finals[name, method])
        return self._finals[name, method]

    def step(self, name: str | None, folder: str) -> Step:
        """The step of the dataset `name` that writes this folder."""
        for method in METHODS:
            if name and folder not in self._steps:
                self.finals(name, method)
        if folder not in self._steps:
            raise UserError(
                f"{folder} belongs to other settings, data or code than the present ones. "
                f"Ask for a file such as {RESULTS}/{name or 'DATASET'}/simgcd_sel/acc.json."
            )
        return self._steps[folder]

    def published(self, name: str, file: str) -> dict[str, File | None]:
        """The fixed paths that are renewed with results/{name}/{file}, and what each shows.

        None marks a path that must not exist.
        """
        method = file.rpartition("/")[0]
        finals = self.finals(name, method) if method else []
        data = self.data(name)
        shown: dict[str, File | None] = {
            "manifest.parquet": data.manifest["manifest.parquet"],
            "truth.parquet": data.truth["truth.parquet"],
        }
        if method:
            shown[f"{method}/acc.json"] = None
        for step in finals:
            shown |= {f"{method}/{output}": step[output] for output in OUTPUTS[step.stage]}
        if file not in shown:
            raise UserError(f"The workflow makes no file '{file}'. {suggest(file, list(shown))}")
        if shown[file] is None:
            raise UserError(
                f"{data.dataset.path} has no hidden labels (a column named truth), so there is no "
                f"accuracy. Ask for {RESULTS}/{name}/{method}/predictions.parquet instead."
            )
        return {f"{RESULTS}/{name}/{path}": source for path, source in shown.items()}

    def _register(self, *steps: Step) -> None:
        self._steps |= {step.folder: step for step in lineage(*steps)}
