"""The settings and the datasets of a working directory. A dataset is read when first needed."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from startover.backbone.spec import Traits
from startover.datasets import assignments
from startover.datasets.benchmarks.catalogue import BENCHMARKS
from startover.datasets.classes import overview
from startover.datasets.survey import (
    EMBEDDINGS,
    USERS_LAYOUTS,
    Dataset,
    Survey,
    load,
    looks_large,
    survey,
)
from startover.errors import UserError, listed, suggest
from startover.io.files import digest
from startover.runs import disk
from startover.runs.facts import Facts, backbone_of, location
from startover.runs.paths import absolute
from startover.runs.settings import check_settings
from startover.runtime.progress import NEWS, log

INHERITED = "STARTOVER_PROJECT"


class Project:
    def __init__(self, config: Mapping[str, Any], known: dict[str, Any] | None = None) -> None:
        """`known` holds what another process has found out about the datasets."""
        self.settings, self.inherited = check_settings(config), known is not None
        self.known: dict[str, Any] = known or {}
        self.shared = False
        self._datasets: dict[str, Dataset] = {}
        self._facts: dict[str, Facts] = {}
        self._planned: dict[tuple[str, str], int] = {}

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
        if f"survey {name}" in self.known or layout == "digits" or _is_there(str(path)):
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
        if f"survey {name}" not in self.known:
            self.must_download(name)
            self._traits(name)  # a mistyped backbone is named before the images are read
            found = survey(self._read(name), self.settings.datasets[name].layout)
            self._remember(f"survey {name}", asdict(found))
            if found.shortfall:
                log.warning(f"'{name}' is a subset, not a benchmark: {found.shortfall}.")
        changes.pop("from_round", None)  # of a path, but no setting
        if (key := json.dumps([name, changes], sort_keys=True)) not in self._facts:
            facts = Facts(
                name, self.settings, Survey(**self.known[f"survey {name}"]), self._traits(name)
            )
            self._facts[key] = facts.varied(**changes) if changes else facts
        return self._facts[key]

    def _traits(self, name: str) -> Traits:
        if self.settings.datasets[name].layout == EMBEDDINGS:
            return Traits(0, 0)
        if "traits" not in self.known:
            self._remember("traits", backbone_of(self.settings).traits())
        return Traits(*self.known["traits"])

    def own_clusters(self, name: str, baseline: str, seed: int) -> dict[str, Any]:
        """The `fingerprint` and the number of `classes` of a user's own baseline."""
        if (key := f"clusters {name} {baseline} {seed}") not in self.known:
            file = Path(absolute(self.settings.datasets[name].baselines[baseline]))
            clusters = assignments.read(file, self._read(name).entries, seed)
            self._remember(key, {"fingerprint": digest(clusters), "classes": max(clusters) + 1})
        return self.known[key]

    def plan_bank(self, name: str, crops: str) -> int:
        """The bytes that the dataset's bank lacks for these crops. Stops if they will not fit."""
        if (name, crops) not in self._planned:
            facts, earlier = self.facts(name), sum(self._planned.values())
            self._planned[name, crops] = disk.check_room(facts, self._read(name), crops, earlier)
        return self._planned[name, crops]

    def _read(self, name: str) -> Dataset:
        if name not in self._datasets:
            self.must_download(name)
            found = self._datasets[name] = load(**location(name, self.settings.datasets[name]))
            if skipped := list(map(": ".join, found.skipped)):
                log.warning(f"Files of '{name}' that are left out:{listed(skipped)}")
            if found.notes:
                log.warning(f"About the classes of '{name}':{listed(found.notes)}")
            if self.settings.datasets[name].layout in USERS_LAYOUTS:
                classes = overview(entry.label for entry in found.entries)
                log.log(NEWS, f"The known classes, and their labelled images: {classes or 'none'}")
        return self._datasets[name]


def _is_there(path: str) -> bool:
    return os.path.isfile(path) or (os.path.isdir(path) and bool(os.listdir(path)))
