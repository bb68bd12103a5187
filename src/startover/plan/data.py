"""The steps that all methods share: from a dataset's files to its manifest and its views."""

import math
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from startover.config import DatasetSettings, Settings
from startover.datasets.survey import Survey
from startover.errors import UserError
from startover.files import digest
from startover.plan.code import code_digest
from startover.plan.step import File, Step

RESULTS = "results"
VIEWS_PER_BANK_JOB = 50_000
FINE_GRAINED_NEIGHBOURS = 15


def banks_folder(settings: Settings) -> str:
    return os.path.normpath(os.path.expanduser(settings.bank_dir or f"{RESULTS}/_banks"))


def backbone_step(settings: Settings) -> Step:
    chosen = {"name": settings.backbone, "image_size": settings.image_size}
    return Step("backbone", f"{RESULTS}/_backbones/{settings.backbone}", settings=chosen)


def dataset_path(name: str, dataset: DatasetSettings) -> str:
    if dataset.layout == "digits":
        if dataset.path:
            raise UserError(f"Remove datasets.{name}.path: the digits come with scikit-learn.")
        return os.path.abspath(f"{RESULTS}/_digits")
    if not dataset.path:
        raise UserError(f"datasets.{name}.path is missing. It must say where the dataset lies.")
    path = os.path.abspath(os.path.expanduser(dataset.path))
    if not os.path.exists(path):
        raise UserError(
            f"The dataset '{name}' is not at {path}. Put it there or change datasets.{name}.path; "
            "a relative path starts at the working directory."
        )
    return path


@dataclass(frozen=True)
class Data:
    name: str
    settings: Settings
    survey: Survey
    cache: str

    def __post_init__(self) -> None:
        path, survey = self.dataset.path, self.survey
        if not survey.labelled:
            raise UserError(f"{path} has no labelled image. Label some images of each known class.")
        if not survey.unlabelled:
            raise UserError(f"{path} has no unlabelled image. Leave the label of some empty.")
        if not survey.old_classes <= self.classes <= self.size:
            raise UserError(
                f"Set datasets.{self.name}.classes to the number of classes, old plus new: "
                f"from the {survey.old_classes} that have labels up to {self.size}, one per image."
            )

    @property
    def dataset(self) -> DatasetSettings:
        return self.settings.datasets[self.name]

    @property
    def place(self) -> str:
        return f"{RESULTS}/{self.name}/steps"

    @property
    def size(self) -> int:
        return self.survey.labelled + self.survey.unlabelled

    @property
    def classes(self) -> int:
        return self.dataset.classes or self.survey.classes or 0

    @property
    def neighbours(self) -> int:
        usual = min(max(self.size // (2 * self.classes), 5), 200)
        if self.dataset.layout == "cub":
            usual = FINE_GRAINED_NEIGHBOURS
        return min(self.dataset.neighbours or usual, self.size - 1)

    @property
    def cropper(self) -> dict[str, Any]:
        layout, flip = self.dataset.layout, self.dataset.flip
        return {
            "size": self.settings.image_size,
            "flip": layout != "digits" if flip is None else flip,
            "upright": layout == "table",  # the published benchmarks ignore EXIF rotation
        }

    @cached_property
    def backbone(self) -> Step:
        return backbone_step(self.settings)

    @cached_property
    def images(self) -> Step:
        return self._reading("images", "images", "paths")

    @cached_property
    def manifest(self) -> Step:
        return self._reading("manifest", "labels", "paths")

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
            context=source | {"cache": self.cache},
            content=expected[parts[0]],
        )

    @cached_property
    def bank_name(self) -> str:
        """Names all that decides a view's tokens, apart from its image and its number."""
        key = digest([self.backbone.settings, self.cropper, code_digest("bank")])
        return f"{self.settings.backbone}-{self.settings.image_size}-{key}"

    @property
    def bank(self) -> str:
        return f"{banks_folder(self.settings)}/{self.bank_name}"

    @cached_property
    def bank_parts(self) -> tuple[Step, ...]:
        views = self.settings.views
        if views == "live":
            return ()
        parts = math.ceil(self.size * views / VIEWS_PER_BANK_JOB)
        return tuple(
            Step(
                "bank",
                f"{banks_folder(self.settings)}/_receipts/{self.name}/part-{part}",
                {"images": self.images["images.parquet"], "vit": self.backbone["vit.safetensors"]},
                {"views": views, "cropper": self.cropper, "part": part, "parts": parts},
                {"bank": self.bank, "device": self.settings.device},
            )
            for part in range(parts)
        )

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
        source: dict[str, Any] = {"bank": self.bank, "views": self.settings.views}
        if not self.bank_parts:
            source = {"vit": str(self.backbone["vit.safetensors"]), "cropper": self.cropper}
        return Step(
            stage,
            place,
            {"manifest": self.manifest["manifest.parquet"], **inputs},
            settings,
            {"source": source, "device": self.settings.device},
            after=self.bank_parts or (self.images, self.backbone),
            basis=[self.bank_name, self.settings.views],
            seed=seed,
            round=number,
        )
