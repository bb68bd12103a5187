"""The settings and the datasets of a working directory. A dataset is read when first needed."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from startover.backbone.spec import Backbone, Traits
from startover.datasets import assignments
from startover.datasets.benchmarks.catalogue import BENCHMARKS
from startover.datasets.classes import overview
from startover.datasets.entries import EMPTY
from startover.datasets.log import is_unnamed
from startover.datasets.survey import (
    EMBEDDINGS,
    USERS_LAYOUTS,
    Dataset,
    Survey,
    load,
    looks_large,
    published_survey,
    survey,
)
from startover.errors import UserError, listed, suggest
from startover.io.files import digest
from startover.runs import disk
from startover.runs.axes import DATA, UNSTATED, baseline_of, meant, spelt
from startover.runs.facts import Facts, backbone_of, location, varied
from startover.runs.paths import absolute
from startover.runs.settings import Settings, check_settings
from startover.runtime.progress import NEWS, log

INHERITED = "STARTOVER_PROJECT"


class Project:
    def __init__(self, config: Mapping[str, Any], known: dict[str, Any] | None = None) -> None:
        """`known` holds what another process has found out about the datasets."""
        self.settings, self.inherited = check_settings(config), known is not None
        self.known: dict[str, Any] = known or {}
        self.shared = False
        self.planned: dict[str, int] = {}  # the bytes that each bank lacks
        self._datasets: dict[str, Dataset] = {}
        self._facts: dict[str, Facts] = {}
        self._introduced: set[str] = set()

    @classmethod
    def for_workflow(cls, config: Mapping[str, Any]) -> "Project":
        """Cluster jobs parse the workflow again. They inherit the settings, which may be edited."""
        folder, process, settings, known = json.loads(os.environ.get(INHERITED, "[0,0,0,0]"))
        if folder == os.path.realpath(".") and process != [os.uname().nodename, os.getpid()]:
            return cls(settings, known)
        project = cls(config)
        project.shared = True
        project._remember("large", project.large)
        return project

    def _remember(self, key: str, value: Any) -> None:
        if key not in self.known:
            self.known[key] = value
            if self.shared:
                here = [os.path.realpath("."), [os.uname().nodename, os.getpid()]]
                os.environ[INHERITED] = json.dumps([*here, self.settings.model_dump(), self.known])

    @property
    def large(self) -> list[str]:
        """The datasets on which every step is long."""
        if "large" in self.known:
            return self.known["large"]
        return [name for name, d in self.settings.datasets.items() if looks_large(d.layout, d.path)]

    def must_download(self, name: str) -> bool:
        """Whether the dataset is absent. That is an error unless it is a public benchmark."""
        if name not in self.settings.datasets:
            raise UserError(
                f"There is no dataset '{name}'. {suggest(name, list(self.settings.datasets))} "
                "To add one, name it under `datasets` in the config file."
            )
        layout, path = map(location(name, self.settings.datasets[name]).get, ("layout", "path"))
        if f"found {name}" in self.known or layout == "digits" or _is_there(str(path)):
            return False
        by_hand = BENCHMARKS[layout].by_hand if layout in BENCHMARKS else None
        mirrored = layout in self.settings.benchmarks and self.settings.benchmarks[layout].url
        if name != layout or layout not in BENCHMARKS or (by_hand and not mirrored):
            raise UserError(
                f"The dataset '{name}' is not at {path}. Put it there or change datasets.{name}."
                f"path; a relative path starts at the working directory. {by_hand or ''}".strip()
            )
        return True

    def facts(self, name: str, **changes: Any) -> Facts:
        """Under the configured settings with these changes. They may be ones that cannot run."""
        key = json.dumps([name, changes, self.must_download(name)], sort_keys=True)
        if key not in self._facts:
            from_round = changes.pop("from_round", None)
            settings = varied(self.settings, name, changes)
            traits = self._traits(settings, name)  # a mistyped backbone is named at once
            facts = Facts(name, settings, self._survey(settings, name), traits)
            self._facts[key] = facts = replace(facts, from_round=facts.checked_round(from_round))
            # A path has these in a form from which they cannot be read back.
            self._remember(f"weights-{facts.axes['weights']}", settings.weights)
            self._remember(f"seeds-{spelt(settings.seeds)}", settings.seeds)
            self._remember(facts.backbone_folder, backbone_of(settings))
        return self._facts[key]

    def asked(self, name: str, method: str, changes: Mapping[str, Any]) -> Facts:
        """For a result that a user wants. `method` is empty for a file that all methods share."""
        facts = self.facts(name, **changes)
        if facts.int8 == "auto" and not (method or facts.method).startswith("discover"):
            changes = {**changes, "int8": False}
        if "neighbours" in changes and baseline_of(method, facts.baselines) not in facts.baselines:
            usual = {key: value for key, value in changes.items() if key != "neighbours"}
            changes = usual if self.facts(name, **usual).neighbours == facts.neighbours else changes
        facts = self.facts(name, **changes)
        facts.check(method or facts.method)
        return facts

    def of_step(
        self,
        name: str,
        segments: Mapping[str, str],
        changes: Mapping[str, Any],
        *,
        of_images: bool = False,
    ) -> Facts:
        """Of a stored path. A step `of_images` reads them as the configured dataset does."""
        unstated = {key: UNSTATED[key] for key in UNSTATED if not (of_images and key in DATA)}
        return self.facts(name, **unstated | self.changes(segments) | dict(changes))

    def changes(self, segments: Mapping[str, str]) -> dict[str, Any]:
        return {n: self.known.get(f"{n}-{text}", meant(n, text)) for n, text in segments.items()}

    def backbone_in(self, folder: str) -> Backbone:
        if folder not in self.known:
            raise UserError(f"{folder} belongs to no backbone of the results that are asked for.")
        return Backbone(*self.known[folder])

    def _survey(self, settings: Settings, name: str) -> Survey:
        place = location(name, settings.datasets[name])
        if self.must_download(name):
            return published_survey(place["layout"], place["path"])
        if (key := f"survey {digest(place)}") not in self.known:
            found = survey(self._read(name, place), place["layout"])
            if found.shortfall and f"found {name}" not in self.known:
                log.warning(f"'{name}' is a subset, not a benchmark: {found.shortfall}.")
            self._remember(key, asdict(found))
            self._remember(f"found {name}", True)
        return Survey(**self.known[key])

    def _traits(self, settings: Settings, name: str) -> Traits:
        if settings.datasets[name].layout == EMBEDDINGS:
            return Traits(0, 0)
        if (key := f"traits {settings.backbone} {settings.image_size}") not in self.known:
            self._remember(key, backbone_of(settings).traits())
        return Traits(*self.known[key])

    def own_clusters(self, facts: Facts, baseline: str, seed: int) -> dict[str, Any]:
        """The `fingerprint` and the number of `classes` of a user's own baseline."""
        if self.must_download(facts.name):
            return {"fingerprint": "", "classes": facts.classes}
        if (key := f"clusters {digest(facts.location)} {baseline} {seed}") not in self.known:
            file, dataset = (
                absolute(facts.baselines[baseline]),
                self._read(facts.name, facts.location),
            )
            clusters = assignments.read(Path(file), dataset.entries, seed)
            self._remember(key, {"fingerprint": digest(clusters), "classes": max(clusters) + 1})
        return self.known[key]

    def plan_bank(self, facts: Facts, crops: str) -> int:
        """The bytes that the dataset's bank lacks for these crops. Stops if they will not fit."""
        if (key := f"{facts.name} {facts.bank} {crops} {facts.views}") not in self.planned:
            dataset = (
                None if self.must_download(facts.name) else self._read(facts.name, facts.location)
            )
            self.planned[key] = disk.check_room(facts, dataset, crops, sum(self.planned.values()))
        return self.planned[key]

    def _read(self, name: str, place: dict[str, Any]) -> Dataset:
        if (key := digest(place)) not in self._datasets:
            self._datasets[key] = load(**place)
        if name not in self._introduced:
            self._introduced.add(name)
            _introduce(name, self._datasets[key], own=place["layout"] in USERS_LAYOUTS)
        return self._datasets[key]


def _introduce(name: str, dataset: Dataset, *, own: bool) -> None:
    if empty := sum(each.cause == EMPTY for each in dataset.skipped):
        log.log(NEWS, f"Photos of '{name}' that have no box, and are listed as empty: {empty:,}")
    if skipped := [": ".join(each) for each in dataset.skipped if each.cause != EMPTY]:
        log.warning(f"Files of '{name}' that are left out:{listed(skipped)}")
    if dataset.notes:
        log.warning(f"About the classes of '{name}':{listed(dataset.notes)}")
    if own:
        labels = (entry.label for entry in dataset.entries if entry.split == "labelled")
        classes = overview(label for label in labels if label and not is_unnamed(label))
        log.log(NEWS, f"The known classes, and their labelled images: {classes or 'none'}")


def _is_there(path: str) -> bool:
    return os.path.isfile(path) or (os.path.isdir(path) and bool(os.listdir(path)))
