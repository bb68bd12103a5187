"""The rows of the target `compare`: every method on every dataset under every mix of settings."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from startover.errors import UserError, suggest
from startover.io.files import digest
from startover.runs.axes import AXES, UNSTATED, deciding, spelt
from startover.runs.experiments import datasets_of
from startover.runs.facts import Facts
from startover.runs.settings import Settings

MOST_ROWS = 1000
PLURALS = {"dataset": "datasets", "method": "methods"}


class Grid(NamedTuple):
    name: str  # of its files; empty if none was given
    datasets: list[str]
    methods: list[str]
    axes: dict[str, list[Any]]

    def table(self, files: Iterable[str]) -> str:
        """Unless it is given, the name has the rows' `files`, so that no table replaces another."""
        varied = "+".join(key for key, values in self.axes.items() if values[1:]) or "methods"
        return self.name or f"{varied}-{digest(sorted(files))[:6]}"

    def rows(self) -> Iterator[tuple[str, str, dict[str, Any]]]:
        for dataset, method, *values in product(self.datasets, self.methods, *self.axes.values()):
            yield dataset, method, dict(zip(self.axes, values, strict=True))


def grid_of(settings: Settings) -> Grid:
    keys = {key: str(key).strip().lower() for key in settings.compare}
    typed = {PLURALS.get(keys[key], keys[key]): value for key, value in settings.compare.items()}
    name = str(typed.pop("name", None) or "")
    lists = {key: _listed(key, typed) for key in typed}
    datasets = [str(each) for each in lists.pop("datasets", datasets_of("gammas", settings))]
    methods = [str(each).lower() for each in lists.pop("methods", ["simgcd", "simgcd_sel"])]
    if not re.fullmatch(r"(\w[\w+-]{0,200})?", name):
        raise UserError(f"compare.name must be made of letters, digits, _ and -, not {name!r}.")
    if (rows := math.prod(map(len, (datasets, methods, *lists.values())))) > MOST_ROWS:
        raise UserError(f"compare has {rows:,} rows, and {MOST_ROWS:,} is the limit.")
    return Grid(name, datasets, methods, lists)


def _listed(key: str, typed: Mapping[str, Any]) -> list[Any]:
    """One value stands for a list of one, and `a,b` for a list of two."""
    if key == "seeds":
        raise UserError("compare takes the mean over the setting `seeds`. Set that beside it.")
    if key not in (choices := [*PLURALS.values(), *AXES]):
        raise UserError(
            f"compare.{key} is no setting that decides a result. {suggest(key, choices)}"
        )
    value = typed[key]
    values = value.split(",") if isinstance(value, str) else value
    values = values if isinstance(values, list) else [values]
    if not values or any(isinstance(each, list | dict) for each in values):
        raise UserError(f"compare.{key} must be a list of values, not {value!r}.")
    return [each.strip() if isinstance(each, str) else each for each in values]


def shown_settings(facts: Facts, method: str) -> dict[str, str]:
    """Those that decide the method's accuracy, as a table shows them."""
    names = deciding(f"{method}/seed-0/predictions.parquet", facts.axes, facts.baselines)
    typed = {"backbone": facts.backbone, "neighbours": str(facts.neighbours)}
    if facts.weights:
        typed["weights"] = f"{os.path.basename(facts.weights)} ({facts.axes['weights'][:6]})"
    return {name: typed.get(name, spelt(facts.axes[name])) for name in names}


def usual_settings() -> dict[str, str]:
    return {name: spelt(value) for name, value in UNSTATED.items()}
