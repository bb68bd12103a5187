"""What the rules know of a dataset: its settings with the defaults worked out, and its sizes."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from startover.backbone.spec import LIGHT, Backbone, Traits
from startover.bank.shards import bank_name, present_version
from startover.clustering.neighbour_count import usual_neighbours
from startover.datasets.benchmarks.catalogue import BENCHMARKS
from startover.datasets.survey import EMBEDDINGS, OWN_LAYOUTS, USERS_LAYOUTS, Survey
from startover.errors import UserError
from startover.runs.axes import AXES, UNSTATED
from startover.runs.paths import BANKS, CACHE, RESULTS, absolute, backbone_folder, cluster_memory
from startover.runs.settings import DatasetSettings, Settings, check_settings

VIEWS_PER_BANK_JOB, MOST_BANK_JOBS = 50_000, 100
READING = {"unlabelled", "literal", "columns", "hide", "long_tail", "split_seed"}
AVERAGED_VIEWS = 4  # whose mean is an image's feature in `discover`


def location(name: str, dataset: DatasetSettings) -> dict[str, Any]:
    """The keyword arguments with which `survey.load` reads the dataset."""
    if dataset.layout == "digits" and dataset.path:
        raise UserError(f"Remove datasets.{name}.path: the digits come with scikit-learn.")
    if dataset.layout != "digits" and not dataset.path:
        raise UserError(f"datasets.{name}.path is missing. It must say where the dataset lies.")
    found = dataset.model_dump(include=READING, exclude_none=True)
    found = {key: value for key, value in found.items() if (key, value) != ("split_seed", 0)}
    found |= {"corrections": absolute(dataset.corrections)} if dataset.corrections else {}
    path = absolute(dataset.path or f"{RESULTS}/_digits")
    return found | {"layout": dataset.layout, "path": path, "cache": CACHE}


def varied(settings: Settings, name: str, changes: Mapping[str, Any]) -> Settings:
    """With changes of top-level settings, and of those of the dataset `name`."""
    own = {key: value for key, value in changes.items() if key in DatasetSettings.model_fields}
    others = {key: value for key, value in changes.items() if key not in own}
    datasets = {name: settings.datasets[name].model_dump() | own}
    return check_settings(settings.model_dump() | others | {"datasets": datasets})


def backbone_of(settings: Settings) -> Backbone:
    """`int8: auto` rounds only what has been measured."""
    measured = (settings.backbone, settings.weights, settings.method) == (LIGHT, None, "discover")
    int8 = measured if settings.int8 == "auto" else settings.int8
    weights = settings.weights and absolute(settings.weights)
    return Backbone(settings.backbone, settings.image_size, weights, int8)


def cropper_of(settings: Settings, dataset: DatasetSettings) -> dict[str, Any]:
    flip = dataset.layout != "digits" if dataset.flip is None else dataset.flip
    # The published benchmarks ignore EXIF rotation.
    found = {"size": settings.image_size, "flip": flip, "upright": dataset.layout in USERS_LAYOUTS}
    whole = (
        dataset.layout in OWN_LAYOUTS if settings.framing == "auto" else settings.framing == "whole"
    )
    return found | ({"whole": True} if whole else {})


@dataclass(frozen=True)
class Facts:
    """Every setting is an attribute: the dataset's own, its benchmark's, or the general one."""

    name: str
    settings: Settings
    survey: Survey
    traits: Traits  # of the backbone
    from_round: int | None = None  # the round to retrain from, in place of the best one

    def check(self, method: str) -> None:
        """Refuse data and settings that the method cannot run on."""
        path, layout, survey = self.path, self.layout, self.survey
        # CUB's three lists must agree with each other, so no accident shortens them.
        if survey.shortfall and self.name == layout != "cub":
            raise UserError(
                f"{path} is not all of {layout}: it has {survey.shortfall}. Unpack the download "
                "again or, to run on a subset, give the dataset another name."
            )
        own = [
            absolute(RESULTS),
            *[absolute("model.safetensors")] * os.path.exists(cluster_memory(self.name)),
        ]
        if self.weights and any(Path(absolute(self.weights)).is_relative_to(each) for each in own):
            raise UserError(
                f"weights names {self.weights}, which a run may replace. Copy it elsewhere first."
            )
        if not survey.unlabelled and not method.startswith("discover"):
            advice = "Leave the label of some empty"
            if layout == "folders":
                advice = "Put some into a subfolder named unlabelled"
            raise UserError(
                f"{path} has no unlabelled image. {advice} or, to measure accuracy, hide labels "
                "(--hide, or the dataset's `hide`). The method discover needs none."
            )
        if self.dataset.classes == "known" and not survey.old_classes:
            raise UserError(
                f"classes is 'known', but {path} has no labelled image. Set it to auto."
            )
        if self.classes != "auto" and not survey.old_classes <= self.classes <= self.size:
            raise UserError(
                f"Set datasets.{self.name}.classes to auto, known, or the number of classes, old "
                f"plus new: from the {survey.old_classes} with labels up to the {self.size} images."
            )

    def __getattr__(self, name: str) -> Any:
        if name not in Settings.model_fields | DatasetSettings.model_fields:
            raise AttributeError(f"'{name}' is no setting, and no fact of a dataset")
        return self._setting(name)

    def _setting(self, name: str) -> Any:
        published = self.settings.benchmarks.get(self.dataset.layout)
        values = (getattr(each, name, None) for each in (self.dataset, published, self.settings))
        return next((value for value in values if value is not None), None)

    @cached_property
    def axes(self) -> dict[str, Any]:
        """The value of every axis, in the one form that settings with the same effect share."""
        backbone = backbone_of(self.settings)
        drawn = self.hide is not None or self.long_tail is not None
        own = {
            "weights": backbone.weights_hash,
            "int8": backbone.int8,
            "split_seed": (drawn and self.split_seed) or 0,
            "neighbours": self._setting("neighbours"),  # the usual number follows from the others
        }
        return {name: own[name] if name in own else getattr(self, name) for name in AXES}

    def checked_round(self, typed: Any) -> int | None:
        if typed is not None and str(typed) not in map(str, range(1, self.rounds + 1)):
            raise UserError(f"from_round-{typed} names none of the {self.rounds} rounds.")
        return typed and int(typed)

    @property
    def dataset(self) -> DatasetSettings:
        return self.settings.datasets[self.name]

    @property
    def location(self) -> dict[str, Any]:
        return location(self.name, self.dataset)

    @property
    def root(self) -> str:
        return self.survey.root

    @property
    def benchmark(self) -> str | None:
        """The benchmark of which this is a whole copy."""
        changed = (
            self.survey.shortfall or self.hide is not None or self.long_tail or self.corrections
        )
        return self.layout if self.layout in BENCHMARKS and not changed else None

    @property
    def size(self) -> int:
        return self.survey.labelled + self.survey.unlabelled

    @property
    def classes(self) -> Any:
        if self.dataset.classes == "known":
            return self.survey.old_classes
        return self.dataset.classes or self.survey.classes or 0

    @property
    def embedded(self) -> bool:
        """Whether the dataset brings its own features."""
        return self.layout == EMBEDDINGS

    @property
    def discover_rounds(self) -> int:
        return self.settings.discover_rounds if self.traits.foldable else 0

    def check_trainable(self) -> None:
        """Refuse the paper's methods where they cannot run."""
        others = "The methods discover and kmeans can run."
        if self.embedded:
            raise UserError(f"The paper's methods train on images, not on {self.path}. {others}")
        if not self.traits.foldable:
            raise UserError(
                f"The paper's methods train the last block of a plain ViT whose feature is its CLS "
                f"token, and '{self.backbone}' is none. {others}"
            )
        if not self.survey.labelled:
            raise UserError(
                f"{self.path} has no labelled image, which the paper's methods need. {others}"
            )

    @property
    def neighbours(self) -> Any:
        if given := self._setting("neighbours"):
            return min(given, self.size - 1)
        return "auto" if self.classes == "auto" else usual_neighbours(self.size, self.classes)

    @property
    def entropy_weight(self) -> float:
        given = self._setting("entropy_weight")
        return UNSTATED["entropy_weight"] if given is None else given

    @property
    def processes(self) -> int:
        return self._setting("processes") or 1

    @property
    def cropper(self) -> dict[str, Any]:
        return cropper_of(self.settings, self.dataset)

    @property
    def flip(self) -> bool:
        return self.cropper["flip"]

    @property
    def framing(self) -> str:
        return "whole" if "whole" in self.cropper else "centre"

    @property
    def layered(self) -> bool:
        """Whether its views come with summaries of earlier layers."""
        return self.framing == "whole" and self.traits.foldable

    @property
    def banked(self) -> bool:
        return self.views != "live"

    @property
    def averaged(self) -> int:
        return min(AVERAGED_VIEWS, self.views) if self.banked else AVERAGED_VIEWS

    @property
    def constrained(self) -> bool:
        return self.strategy != "unconstrained"

    @cached_property
    def backbone_key(self) -> str:
        return backbone_of(self.settings).key

    @property
    def backbone_folder(self) -> str:
        return backbone_folder(self.backbone_key, self.image_size)

    @property
    def bank_name(self) -> str:
        return bank_name(self.backbone_key, self.cropper, present_version())

    @property
    def bank(self) -> str:
        return os.path.join(os.path.expanduser(self.bank_dir or BANKS), self.bank_name)

    def bank_jobs(self, crops: str) -> int:
        """How many jobs make the `centre` crops, the `other` ones, or those of the `test` split."""
        return min(math.ceil(self.bank_views(crops) / VIEWS_PER_BANK_JOB), MOST_BANK_JOBS)

    def bank_views(self, crops: str) -> int:
        if self.embedded or not self.banked:
            return 0
        whole, tests = self.survey.whole, self.survey.tests
        return {"centre": whole, "other": whole * (self.views - 1), "test": tests}[crops]

    @property
    def source(self) -> dict[str, Any]:
        """Where a stage finds the views, as `bank.source` takes it."""
        if self.banked:
            return {"bank": self.bank, "views": self.views, "window_gb": self.window_gb}
        vit = f"{self.backbone_folder}/vit.safetensors"
        return {"vit": vit, "cropper": self.cropper, "root": self.root}
