"""Assigning further images with a packed model. This needs no results folder and no network."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from startover.backbone.features import extract
from startover.backbone.folded import load_block
from startover.backbone.frozen import FrozenBlocks
from startover.backbone.live import LiveViews
from startover.backbone.views import Cropper
from startover.clustering.grouping import Classifier
from startover.clustering.prototypes import classify
from startover.errors import UserError
from startover.io.files import FORMAT_KEY, PORTABLE_VERSION
from startover.io.images import ImageFile
from startover.io.tensors import read_about, read_tensors
from startover.runtime.devices import choose_device


class Model:
    def __init__(self, path: Path, device: str = "auto") -> None:
        try:
            about = read_about(path)
            self.labels: list[str] = about["labels"]
        except (UserError, KeyError, TypeError) as error:
            raise UserError(f"{path} is not a whole model.safetensors of startover.") from error
        if about[FORMAT_KEY] > PORTABLE_VERSION:
            raise UserError(f"{path} was made by a later startover. Upgrade this one.")
        cropper = Cropper(**about["cropper"], profiles=about.get("profiles", False))
        self.numbers = about.get("numbers")
        self.frozen = FrozenBlocks(path, cropper, choose_device(device))
        self.block, self.averaged = load_block(path), about.get("averaged", 1)
        self.rounded = about.get("rounded", False)
        grouped, simgcd = read_tensors(path, "classifier."), read_tensors(path, "prototypes")
        self.classify = (
            Classifier(**grouped) if grouped else partial(classify, prototypes=simgcd[""])
        )

    def predict(self, files: Sequence[ImageFile]) -> pd.DataFrame:
        """`path`, `cluster`, `label` and `confidence` of each file."""
        views = LiveViews(self.frozen, files, rounded=self.rounded)
        found = self.classify(extract(self.block, views, averaged=self.averaged))
        table = pd.DataFrame(dict(zip(("cluster", "confidence"), found, strict=True)))
        table.insert(0, "path", [file.path for file in files])
        table.insert(2, "label", table["cluster"].map(pd.Series(self.labels, dtype="str")))
        return (
            table.assign(cluster=np.take(self.numbers, found[0], mode="clip"))
            if self.numbers
            else table
        )
