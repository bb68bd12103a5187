"""A step: one run of a stage, in a folder named after everything that decides its result.

A folder is never reused for other settings, data or code, so what it holds cannot be stale.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from startover.files import digest
from startover.plan.code import code_digest

RECORD = "step.json"
OUTPUTS = {
    "backbone": ("vit.safetensors", "model.safetensors"),
    "download": (),
    "images": ("images.parquet",),
    "manifest": ("manifest.parquet", "unreadable.parquet"),
    "truth": ("truth.parquet",),
    "bank": ("shards.json",),
    "baseline": ("model.safetensors", "losses.parquet"),
    "features": ("features.parquet",),
    "predict": ("predictions.parquet",),
    "cluster": ("predictions.parquet",),
    "adopt": ("predictions.parquet",),
    "count": ("count.json", "counts.parquet"),
    "score": ("scores.parquet",),
    "select": ("selection.parquet", "selection.json"),
    "round": ("model.safetensors", "losses.parquet", "features.parquet"),
    "validate": ("validation.json",),
    "choose": ("selected.parquet", "selections.parquet", "rounds.parquet"),
    "sample": ("selected.parquet", "selections.parquet", "rounds.parquet"),
    "retrain": ("model.safetensors", "losses.parquet"),
    "group": ("predictions.parquet", "classifier.safetensors"),
    "adapt": ("model.safetensors", "losses.parquet", "features.parquet", "selection.parquet"),
    "collect": ("predictions.parquet", "losses.parquet", "steps.parquet"),
    "collect_rounds": (
        *("selected.parquet", "selections.parquet", "rounds.parquet"),
        *("pseudo_labelled.parquet", "pseudo_labelled.csv"),
    ),
    "evaluate": ("acc.json",),
    "report": ("report.html",),
    "pack": ("model.safetensors",),
    "time_search": ("search.json",),
    "tabulate": ("table.csv", "table.md", "table.png"),
}
TRAININGS = {"baseline", "round", "retrain", "adapt"}
# Making these again changes no result, so it re-runs nothing, and a finished step does not
# ask for them: the bank can be deleted, and the images can move.
SUPPLIES = {"backbone", "images", "manifest", "bank"}


class File(NamedTuple):
    step: "Step"
    name: str

    def __str__(self) -> str:
        return f"{self.step.folder}/{self.name}"


@dataclass(frozen=True, eq=False)
class Step:
    """`inputs`, `settings` and `context` are the arguments of the stage's `run`."""

    stage: str
    place: str
    inputs: dict[str, File | list[File]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    context: dict[str, Any] = field(default_factory=dict)  # decides no result, like the device
    after: tuple["Step", ...] = ()  # needed first, but named in no argument
    basis: Any = None  # decides the result, but is no argument
    content: str | None = None  # what later steps depend on, if that is less than the key
    seed: int | None = None
    round: int | None = None
    job: bool = False  # whether a stage that is usually short needs a cluster job here

    def __post_init__(self) -> None:
        """A setting that an earlier step works out, such as the number of classes, is an input."""
        files = {name: value for name, value in self.settings.items() if isinstance(value, File)}
        rest = {name: value for name, value in self.settings.items() if name not in files}
        object.__setattr__(self, "inputs", self.inputs | files)
        object.__setattr__(self, "settings", rest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Step) and self.folder == other.folder

    def __hash__(self) -> int:
        return hash(self.folder)

    def __getitem__(self, name: str) -> File:
        if name not in OUTPUTS[self.stage]:
            raise KeyError(f"{self.stage} writes no {name}")
        return File(self, name)

    @cached_property
    def key(self) -> str:
        inputs = {
            name: [(file.step.identity, file.name) for file in _listed(files)]
            for name, files in self.inputs.items()
        }
        return digest([self.stage, code_digest(self.stage), inputs, self.settings, self.basis])

    @property
    def identity(self) -> str:
        return digest([code_digest(self.stage), self.content]) if self.content else self.key

    @cached_property
    def folder(self) -> str:
        return f"{self.place}/{self.stage}-{'job-' * self.job}{self.key}"

    @property
    def record(self) -> str:
        return f"{self.folder}/{RECORD}"

    def needs(self) -> Iterator[File]:
        for files in self.inputs.values():
            yield from _listed(files)
        for step in self.after:
            yield step[OUTPUTS[step.stage][0]]

    def arguments(self) -> list[str]:
        """The command line of `python -m startover.stages`."""
        words = [self.stage, "--out", self.folder, "--code", code_digest(self.stage)]
        for name, files in self.inputs.items():
            words += [flag(name), *map(str, _listed(files))]
        for name, value in (self.settings | self.context).items():
            # A tuple becomes several words, because the system limits the length of one.
            values = value if isinstance(value, tuple) else [value]
            words += [flag(name), *(v if isinstance(v, str) else json.dumps(v) for v in values)]
        return words


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def lineage(*steps: Step) -> list[Step]:
    """These steps and all that they need, each once, the earliest first."""
    found: dict[str, Step] = {}

    def visit(step: Step) -> None:
        if step.folder not in found:
            for file in step.needs():
                visit(file.step)
            found[step.folder] = step

    for step in steps:
        visit(step)
    return list(found.values())


def _listed(files: File | list[File]) -> list[File]:
    return files if isinstance(files, list) else [files]
