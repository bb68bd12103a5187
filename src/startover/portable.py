"""Assigning further images with a packed model. This needs no results folder and no network."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import torch

from startover.backbone.folded import load_block
from startover.backbone.frozen import FrozenBlocks
from startover.backbone.images import ImageFile
from startover.backbone.views import Cropper
from startover.clustering.prototypes import classify
from startover.devices import choose_device
from startover.errors import UserError
from startover.files import FORMAT_KEY, FORMAT_VERSION
from startover.progress import Progress
from startover.tensors import read_about, read_tensors


class Model:
    def __init__(self, path: Path, device: str = "auto") -> None:
        try:
            about = read_about(path)
            self.labels: list[str] = about["labels"]
        except (UserError, KeyError, TypeError) as error:
            raise UserError(f"{path} is not a whole model.safetensors of startover.") from error
        if about[FORMAT_KEY] > FORMAT_VERSION:
            raise UserError(f"{path} was made by a later startover. Upgrade this one.")
        self.frozen = FrozenBlocks(path, Cropper(**about["cropper"]), choose_device(device))
        self.block = load_block(path).to(self.frozen.device)
        self.prototypes = read_tensors(path, "prototypes")[""]

    @torch.no_grad()
    def predict(self, files: Sequence[ImageFile]) -> pd.DataFrame:
        """`path`, `cluster`, `label` and `confidence` of each file."""
        progress = Progress(len(files), "images")
        found: list[tuple[int, float]] = []
        for tokens in self.frozen.encode((file, [0]) for file in files):
            features = torch.nn.functional.normalize(self.block(tokens)).cpu().numpy()
            found += zip(*classify(features, self.prototypes), strict=True)
            progress.advance(len(features))
        table = pd.DataFrame(found, columns=["cluster", "confidence"])
        table.insert(0, "path", [file.path for file in files])
        table.insert(2, "label", table["cluster"].map(pd.Series(self.labels, dtype="str")))
        return table
