"""Where a dataset lies, and how to get one that is absent."""

import os
from typing import Any

from startover.config import BenchmarkSettings, DatasetSettings, Settings
from startover.datasets.benchmarks.catalogue import BENCHMARKS
from startover.errors import UserError
from startover.plan.step import Step

RESULTS = "results"


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def dataset_path(name: str, dataset: DatasetSettings) -> str:
    if dataset.layout == "digits":
        if dataset.path:
            raise UserError(f"Remove datasets.{name}.path: the digits come with scikit-learn.")
        return absolute(f"{RESULTS}/_digits")
    if not dataset.path:
        raise UserError(f"datasets.{name}.path is missing. It must say where the dataset lies.")
    return absolute(dataset.path)


def reading_options(dataset: DatasetSettings) -> dict[str, Any]:
    """The keyword arguments of `survey.load`."""
    options = dataset.model_dump(include={"unlabelled", "hide", "split_seed"}, exclude_none=True)
    return options | ({"corrections": absolute(dataset.corrections)} if dataset.corrections else {})


def download_step(name: str, settings: Settings, cache: str) -> Step | None:
    """The step that fetches the dataset, if it is absent. Only a benchmark's own name does that."""
    dataset = settings.datasets[name]
    path, layout = dataset_path(name, dataset), dataset.layout
    if layout == "digits" or os.path.isfile(path) or (os.path.isdir(path) and os.listdir(path)):
        return None
    source = settings.benchmarks.get(layout, BenchmarkSettings())
    by_hand = BENCHMARKS[layout].by_hand if layout in BENCHMARKS else None
    if name != layout or layout not in BENCHMARKS or (by_hand and not source.url):
        raise UserError(
            f"The dataset '{name}' is not at {path}. Put it there or change datasets.{name}.path; "
            f"a relative path starts at the working directory. {by_hand or ''}".strip()
        )
    archive = source.model_dump(include={"url", "md5"}, exclude_none=True)
    where = {"layout": layout, "path": path, "cache": cache}
    return Step("download", f"{RESULTS}/{name}/steps/data", context=where | archive)
