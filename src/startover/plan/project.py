"""The plan of a working directory: its settings, its datasets and their steps."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from startover.config import check_settings
from startover.datasets import assignments
from startover.datasets.survey import Dataset, Survey, load, survey
from startover.errors import UserError, listed, suggest
from startover.files import digest
from startover.plan import disk
from startover.plan.data import Data, backbone_step
from startover.plan.experiments import EXPERIMENTS, PAPER, datasets_of, table_step
from startover.plan.extras import extra_steps
from startover.plan.finals import final_steps
from startover.plan.location import RESULTS, absolute, dataset_path, download_step, reading_options
from startover.plan.methods import METHODS, Adopted, Method, adopted
from startover.plan.step import OUTPUTS, File, Step, lineage

Shown = dict[str, File | None]


class Project:
    """A dataset is read when a target first needs it, so the others may be absent."""

    def __init__(self, config: Mapping[str, Any], cache: str) -> None:
        self.settings, self.cache = check_settings(config), cache
        self.surveys: dict[str, Survey] = {}
        self.adopted: dict[str, list[Any]] = {}  # "dataset/baseline": an Adopted for each seed
        self.targets: list[list[str]] = []
        self.notes: list[str] = []  # for the user; whoever shows one removes it
        self._read: dict[str, Dataset] = {}
        self._data: dict[str, Data] = {}
        self._shown: dict[tuple[str, str], Shown] = {}
        self._steps: dict[str, Step] = {}
        self._banks: dict[str, int] = {}
        self._register(backbone_step(self.settings))

    def freeze(self) -> str:
        """The plan's premises as text, from which another process gets the same plan."""
        surveys = {name: asdict(found) for name, found in self.surveys.items()}
        premises = [self.settings.model_dump(), self.cache, surveys, self.adopted, self.targets]
        return json.dumps(premises)

    @classmethod
    def thaw(cls, frozen: str) -> "Project":
        config, cache, surveys, own, targets = json.loads(frozen)
        project = cls(config, cache)
        project.surveys = {name: Survey(**found) for name, found in surveys.items()}
        project.adopted, project.targets = own, targets
        return project

    def downloads(self, name: str, file: str) -> list[Step]:
        """The steps that must fetch data before results/{name}/{file} can be planned."""
        names = datasets_of(self._experiment(file), self.settings) if name == PAPER else [name]
        if name != PAPER and "/" in file:
            self._check_method(name, file.rpartition("/")[0])
        steps = [step for each in names if (step := self._download(each))]
        self._register(*steps)
        return steps

    def data(self, name: str) -> Data:
        if name not in self._data:
            if name not in self.surveys:
                found = survey(self._dataset(name), self.settings.datasets[name].layout)
                self.surveys[name] = found
                if found.shortfall:
                    self.notes.append(f"'{name}' is a subset, not a benchmark: {found.shortfall}.")
            data = self._data[name] = Data(name, self.settings, self.surveys[name], self.cache)
            self._register(data.manifest, data.truth, data.images, *data.bank_parts)
        return self._data[name]

    def finals(self, name: str, method: str) -> list[Step]:
        steps = final_steps(self.data(name), method, self._method(name, method))
        self._register(*steps)
        return steps

    def step(self, name: str | None, folder: str) -> Step:
        """The step of the dataset `name` that writes this folder."""
        for target in self.targets:
            if folder not in self._steps:
                self.published(*target)
        for method in METHODS:  # a user asked for a step's own file
            if name and folder not in self._steps and self.data(name):
                with suppress(UserError):
                    self.finals(name, method)
        if folder not in self._steps:
            raise UserError(
                f"{folder} belongs to other settings, data or code than the present ones. "
                f"Ask for a file such as {RESULTS}/{name or 'DATASET'}/simgcd_sel/acc.json."
            )
        return self._steps[folder]

    def published(self, name: str, file: str) -> Shown:
        """The fixed paths that are renewed with results/{name}/{file}, and what each shows.

        None marks a path that must not exist.
        """
        if (name, file) not in self._shown:
            shown = self._table(file) if name == PAPER else self._results(name, file)
            self._shown[name, file] = {f"{RESULTS}/{name}/{path}": shown[path] for path in shown}
            if [name, file] not in self.targets:
                self.targets.append([name, file])
        return self._shown[name, file]

    def plan_bank(self, name: str) -> int:
        """Note how many more bytes the dataset's bank needs, and stop if it will not fit."""
        if name not in self._banks:
            needed = disk.bytes_to_add(self.data(name), self._dataset(name))
            if needed:
                earlier = sum(self._banks.values())
                self.notes.append(disk.check_room(self.data(name), needed, earlier))
            self._banks[name] = needed or 0
        return self._banks[name]

    def _results(self, name: str, file: str) -> Shown:
        method, data = file.rpartition("/")[0], self.data(name)
        shown: Shown = {
            "manifest.parquet": data.manifest["manifest.parquet"],
            "unreadable.parquet": data.manifest["unreadable.parquet"],
            "truth.parquet": data.truth["truth.parquet"],
        }
        if file in ("count.json", "counts.parquet"):
            count = data.varied(classes="auto").classes
            assert isinstance(count, File)
            self._register(count.step)
            shown |= {output: count.step[output] for output in OUTPUTS["count"]}
        finals = self.finals(name, method) if method else []
        for step in finals + self._extras(name, file, finals):
            shown |= {f"{method}/{output}": step[output] for output in OUTPUTS[step.stage]}
        if f"{method}/predictions.parquet" in shown:
            shown.setdefault(f"{method}/acc.json", None)
        if file not in shown:
            raise UserError(f"The workflow makes no file '{file}'. {suggest(file, list(shown))}")
        if shown[file] is None:
            raise UserError(
                f"{data.dataset.path} has no hidden labels (a column named truth), so there is no "
                f"accuracy. Ask for {RESULTS}/{name}/{method}/predictions.parquet instead."
            )
        return shown

    def _extras(self, name: str, file: str, finals: list[Step]) -> list[Step]:
        """Made when asked for. From then on they are renewed with the method's other files."""
        if not finals:
            return []
        data, method = self.data(name), file.rpartition("/")[0]
        run = self._method(name, method)(data, self.settings.seeds[0])
        self._register(*(steps := extra_steps(data, method, run, finals)))
        files = {step: f"{method}/{OUTPUTS[step.stage][0]}" for step in steps}
        return [
            s
            for s, own in files.items()
            if own == file or os.path.exists(f"{RESULTS}/{name}/{own}")
        ]

    def _table(self, file: str) -> Shown:
        name = self._experiment(file)
        step = table_step(name, [self.data(each) for each in datasets_of(name, self.settings)])
        self._register(step)
        return {output.replace("table", name): step[output] for output in OUTPUTS["tabulate"]}

    def _experiment(self, file: str) -> str:
        files = [out.replace("table", name) for name in EXPERIMENTS for out in OUTPUTS["tabulate"]]
        if file not in files:
            raise UserError(f"The workflow makes no file '{file}'. {suggest(file, files)}")
        return file.partition(".")[0]

    def _check_name(self, name: str) -> None:
        if name not in self.settings.datasets:
            raise UserError(
                f"There is no dataset '{name}'. {suggest(name, list(self.settings.datasets))} "
                "To add one, name it under `datasets` in the config file."
            )

    def _check_method(self, name: str, method: str) -> None:
        self._check_name(name)
        baselines = self.settings.datasets[name].baselines
        known = [*METHODS, *(own + end for own in baselines for end in ("", "_sel"))]
        if twice := [each for each in known if each == "steps" or known.count(each) > 1]:
            raise UserError(f"datasets.{name}.baselines: the name '{twice[0]}' is taken.")
        if method not in known:
            raise UserError(f"There is no method '{method}'. Choose from: {', '.join(known)}.")

    def _download(self, name: str) -> Step | None:
        self._check_name(name)
        return None if name in self.surveys else download_step(name, self.settings, self.cache)

    def _dataset(self, name: str) -> Dataset:
        if name not in self._read:
            if self._download(name):
                raise UserError(f"'{name}' is absent. Ask for {RESULTS}/{name}/manifest.parquet.")
            dataset = self.settings.datasets[name]
            path, options = dataset_path(name, dataset), reading_options(dataset)
            self._read[name] = load(dataset.layout, path, Path(self.cache), **options)
            if skipped := list(map(": ".join, self._read[name].skipped)):
                self.notes.append(f"Files of '{name}' that are left out:{listed(skipped)}")
        return self._read[name]

    def _method(self, name: str, method: str) -> Method:
        self._check_method(name, method)
        if method in METHODS:
            return METHODS[method]
        baselines, seeds = self.settings.datasets[name].baselines, self.settings.seeds
        own = method if method in baselines else method.removesuffix("_sel")
        if (key := f"{name}/{own}") not in self.adopted:
            file, entries = absolute(baselines[own]), self._dataset(name).entries
            read = (assignments.read(Path(file), entries, seed) for seed in seeds)
            self.adopted[key] = [(file, digest(clusters), max(clusters) + 1) for clusters in read]
        found = dict(zip(seeds, map(Adopted._make, self.adopted[key]), strict=True))
        return partial(adopted, own, found, own != method)

    def _register(self, *steps: Step) -> None:
        self._steps |= {step.folder: step for step in lineage(*steps)}
