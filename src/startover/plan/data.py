"""The steps that all methods share: from a dataset's files to its views and its class count."""

import math
import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from startover.backbone.shards import bank_name
from startover.config import BenchmarkSettings, DatasetSettings, Settings
from startover.datasets.benchmarks.catalogue import BENCHMARKS
from startover.datasets.survey import OWN_LAYOUTS, Survey
from startover.errors import UserError
from startover.gpus import LARGE_IMAGES
from startover.plan.location import RESULTS, dataset_path, reading_options
from startover.plan.step import TRAININGS, File, Step
from startover.selection.usual import usual_neighbours

VIEWS_PER_BANK_JOB = 50_000
MOST_BANK_JOBS = 100
ENTROPY_WEIGHT = 1.0
LONG_STAGES = TRAININGS | {"bank", "cluster", "group", "count", "time_search"}
LONG_WHEN_LARGE = {"images", "features", "predict", "score", "validate", "report"}


def banks_folder(settings: Settings) -> str:
    return os.path.normpath(os.path.expanduser(settings.bank_dir or f"{RESULTS}/_banks"))


def backbone_step(settings: Settings) -> Step:
    chosen = {"name": settings.backbone, "image_size": settings.image_size}
    return Step("backbone", f"{RESULTS}/_backbones/{settings.backbone}", settings=chosen)


@dataclass(frozen=True)
class Data:
    name: str
    settings: Settings
    survey: Survey
    cache: str

    def __post_init__(self) -> None:
        path, layout, survey = self.dataset.path, self.dataset.layout, self.survey
        # CUB's three lists must agree with each other, so no accident shortens them.
        if survey.shortfall and self.name == layout != "cub":
            raise UserError(
                f"{path} is not all of {layout}: it has {survey.shortfall}. Unpack the download "
                "again or, to run on a subset, give the dataset another name."
            )
        if not survey.labelled:
            raise UserError(f"{path} has no labelled image. Label some images of each known class.")
        if not survey.unlabelled:
            advice = (
                "Put some into a subfolder named unlabelled"
                if layout == "folders"
                else "Leave the label of some empty"
            )
            raise UserError(
                f"{path} has no unlabelled image. {advice} or, to measure accuracy, hide labels "
                "(--hide, or the dataset's `hide`)."
            )
        if isinstance(self.classes, int) and not survey.old_classes <= self.classes <= self.size:
            raise UserError(
                f"Set datasets.{self.name}.classes to auto, or to the number of classes, old plus "
                f"new: from the {survey.old_classes} with labels up to {self.size}, one per image."
            )

    def varied(self, **changes: Any) -> "Data":
        """The same data under other settings, top-level ones or the dataset's own."""
        own = {key: changes.pop(key) for key in DatasetSettings.model_fields if key in changes}
        datasets = {self.name: self.dataset.model_copy(update=own)}
        settings = self.settings.model_copy(update=changes | {"datasets": datasets})
        return replace(self, settings=settings)

    @property
    def dataset(self) -> DatasetSettings:
        return self.settings.datasets[self.name]

    @property
    def benchmark(self) -> str | None:
        """The benchmark of which this is a whole copy."""
        changed = self.survey.shortfall or reading_options(self.dataset)
        whole = self.dataset.layout in BENCHMARKS and not changed
        return self.dataset.layout if whole else None

    @property
    def place(self) -> str:
        return f"{RESULTS}/{self.name}/steps"

    @property
    def size(self) -> int:
        return self.survey.labelled + self.survey.unlabelled

    @property
    def large(self) -> bool:
        return self.size >= LARGE_IMAGES

    @property
    def views(self) -> int | str:
        return self.dataset.views or self.settings.views

    def queues(self, stage: str) -> bool:
        """Whether the step is worth a cluster job. The others take seconds on the login node."""
        live = stage == "features" and self.views == "live"
        return stage in LONG_STAGES or live or (self.large and stage in LONG_WHEN_LARGE)

    def device(self, stage: str) -> str:
        """A short step leaves the driver alone, which may be broken on a login node."""
        return self.settings.device if self.queues(stage) else "cpu"

    def _own(self, key: str, otherwise: Any) -> Any:
        """The dataset's setting, or else its layout's."""
        published = self.settings.benchmarks.get(self.dataset.layout, BenchmarkSettings())
        values = (getattr(self.dataset, key), getattr(published, key))
        return next((value for value in values if value is not None), otherwise)

    @property
    def entropy_weight(self) -> float:
        return self._own("entropy_weight", ENTROPY_WEIGHT)

    @property
    def processes(self) -> int:
        return self._own("processes", 1)

    @cached_property
    def classes(self) -> int | File:
        if self.dataset.classes != "auto":
            return self.dataset.classes or self.survey.classes or 0
        inputs: dict[str, Any] = {
            "manifest": self.manifest["manifest.parquet"],
            "features": self.pretrained,
        }
        return Step("count", f"{self.place}/pretrained", inputs)["count.json"]

    @property
    def neighbours(self) -> int | File:
        if given := self._own("neighbours", None):
            return min(given, self.size - 1)
        if isinstance(self.classes, File):
            return self.classes
        return usual_neighbours(self.size, self.classes)

    @property
    def cropper(self) -> dict[str, Any]:
        layout, flip = self.dataset.layout, self.dataset.flip
        return {
            "size": self.settings.image_size,
            "flip": layout != "digits" if flip is None else flip,
            "upright": layout in OWN_LAYOUTS,  # the published benchmarks ignore EXIF rotation
        }

    @cached_property
    def backbone(self) -> Step:
        return backbone_step(self.settings)

    @cached_property
    def images(self) -> Step:
        return self._reading("images", "images", "paths")

    @cached_property
    def manifest(self) -> Step:
        return self._reading("manifest", "labels", "paths", "skipped")

    @cached_property
    def truth(self) -> Step:
        return self._reading("truth", "truth")

    def _reading(self, stage: str, *parts: str) -> Step:
        """A step that reads the dataset. Later steps depend on the first of the parts only."""
        expected = {part: self.survey.fingerprints[part] for part in parts}
        source = {"layout": self.dataset.layout, "path": dataset_path(self.name, self.dataset)}
        return Step(
            stage,
            f"{self.place}/data",
            settings={"expected": expected},
            context=source | {"options": reading_options(self.dataset), "cache": self.cache},
            content=expected[parts[0]],
            job=self.queues(stage),
        )

    @cached_property
    def bank_name(self) -> str:
        """Names all that decides a view's tokens, apart from its image and its number."""
        return bank_name(self.settings.backbone, self.cropper)

    @property
    def bank(self) -> str:
        return f"{banks_folder(self.settings)}/{self.bank_name}"

    @cached_property
    def bank_parts(self) -> tuple[Step, ...]:
        views = self.views
        if isinstance(views, str):
            return ()
        parts = min(math.ceil(self.size * views / VIEWS_PER_BANK_JOB), MOST_BANK_JOBS)
        return tuple(
            Step(
                "bank",
                f"{banks_folder(self.settings)}/_receipts/{self.name}/part-{part}",
                {"images": self.images["images.parquet"], "vit": self.backbone["vit.safetensors"]},
                {"views": views, "cropper": self.cropper, "part": part, "parts": parts},
                {"bank": self.bank, "backbone": self.settings.backbone}
                | {"device": self.settings.device},
            )
            for part in range(parts)
        )

    @cached_property
    def pretrained(self) -> File:
        """The pretrained features."""
        model: dict[str, Any] = {"model": self.backbone["model.safetensors"]}
        return self.viewing("features", f"{self.place}/pretrained", model, {})["features.parquet"]

    def viewing(
        self,
        stage: str,
        place: str,
        inputs: dict[str, File | list[File]],
        settings: dict[str, Any],
        seed: int | None = None,
        number: int | None = None,
    ) -> Step:
        """A step that reads views of the manifest's images."""
        window_gb = self.settings.window_gb
        source: dict[str, Any] = {"bank": self.bank, "views": self.views, "window_gb": window_gb}
        if self.views == 1 and stage != "features":
            raise UserError("Training needs two views of an image. Set views to 2 or more.")
        if not self.bank_parts:
            source = {"vit": str(self.backbone["vit.safetensors"]), "cropper": self.cropper}
        return Step(
            stage,
            place,
            {"manifest": self.manifest["manifest.parquet"], **inputs},
            settings,
            {"source": source, "device": self.device(stage)},
            after=self.bank_parts or (self.images, self.backbone),
            basis=[
                self.bank_name,
                stage != "features" and [self.views, window_gb],
            ],  # no later view alters those
            seed=seed,
            round=number,
            job=stage == "features" and self.queues(stage),
        )
