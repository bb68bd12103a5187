"""Assigning further images with a packed model. This needs no results folder and no network."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from startover.clustering.prototypes import classify
from startover.curation.curated import Curated
from startover.curation.state import State
from startover.datasets.embeddings import holds_features, read_vectors, vector_hashes
from startover.discover.card import read_card
from startover.discover.classifier import PREFIX, Verdict, from_tensors
from startover.discover.mixture import read_mixture
from startover.discover.whitening import Whitening
from startover.errors import UserError, listed
from startover.io.boxes import box_of
from startover.io.files import FORMAT_KEY, PORTABLE_VERSION
from startover.io.tensors import from_text, read_about, read_tensors
from startover.library.embedding import checked
from startover.library.inputs import as_array, unit_features
from startover.library.sources import as_names, opening, sources_of
from startover.tuning import PAPER


def load(path: str | os.PathLike[str], device: str = "auto") -> "Model":
    """The model of a run's folder, with the corrections made since; or a copy of its file."""
    file = Path(as_names(path)[0])
    if not file.is_dir():
        return Model(file, checked(device))
    if not (file / "model.safetensors").exists():
        raise UserError(f"{file} holds no model. If a run was interrupted there, run it again.")
    curated = Curated(file)
    now = curated.look() if curated.result.exists() else None
    return Model(file / "model.safetensors", checked(device), now)


class Model:
    def __init__(self, path: Path, device: str = "auto", now: State | None = None) -> None:
        try:
            self.about = read_about(path)
            self.labels: list[str] = self.about["labels"]
        except (UserError, KeyError, TypeError) as error:
            raise UserError(f"{path} is not a whole model.safetensors of startover.") from error
        if self.about[FORMAT_KEY] > PORTABLE_VERSION:
            raise UserError(f"{path} was made by a later startover. Upgrade this one.")
        self.path, self.now, self.report_card = path, now, read_card(path)
        self.head = read_tensors(path, PREFIX) or read_tensors(path, "prototypes")
        if "prototypes" in self.about:
            self.head = {"": from_text(self.about["prototypes"])}
        if not self.head:
            raise UserError(
                f"{path} has no classifier, because GCD trains none. "
                "startover.embed(paths, weights=...) gives its features."
            )
        if "name" in self.about:  # a model of embeddings needs no torch
            from startover.bank.portable import PortableNetwork

            self._features = PortableNetwork(path, device, read_mixture(path))

    def predict(self, paths: Any) -> pd.DataFrame:
        """`path`, `cluster`, `label`, `confidence`, `outlier` and `problem` of each image.

        `paths` are images or folders of them, or boxes as `embed` takes them, which adds `box`. A
        model made from embeddings takes features, or parquet files of them, and gives each `id`.
        """
        if "name" not in self.about:
            return self._predict_features(paths)
        names = [] if isinstance(paths, pd.DataFrame) else as_names(paths)
        sources, skipped = sources_of(names or paths)
        with opening(sources, self.about["cropper"]["size"]) as (files, others):
            skipped += others
            if not files:
                raise UserError(
                    f"There is no readable image.{listed(list(map(': '.join, skipped)))}"
                )
            table = self._table(self._features(files), [(file.hash, file.path) for file in files])
        table.insert(0, "path", [file.path for file in files])
        if any(boxes := [box_of(file.hash) for file in files]):
            table.insert(1, "box", pd.Series([box and str(box) for box in boxes], dtype="str"))
        table = pd.concat([table, pd.DataFrame(skipped, columns=["path", "problem"], dtype="str")])
        places = {name: place for place, name in enumerate(names)}
        if len(places) == len(names) == len(table) and places.keys() == set(table["path"]):
            table = table.sort_values("path", key=lambda column: column.map(places))
        return table.reset_index(drop=True).astype({"cluster": "Int64", "outlier": "boolean"})

    def _predict_features(self, given: Any) -> pd.DataFrame:
        given, ids = as_array(given), None
        if isinstance(given, str | os.PathLike) or (
            isinstance(given, list) and given and isinstance(given[0], str | os.PathLike)
        ):
            files = list(map(Path, as_names(given)))
            if not all(map(holds_features, files)):
                raise UserError(
                    f"{self.path} was made from embeddings. Give it a parquet file of such."
                )
            cells, parts = zip(*map(read_vectors, files), strict=True)
            given, ids = [row for part in parts for row in part], pd.concat(cells)["id"].tolist()
        try:
            features = unit_features(given, len(self.head["mean"]))
        except ValueError as error:
            raise (UserError(f"{files[0]}: {error}") if ids else error) from None
        # An id means a row of the run only if it comes with that row's feature.
        table = self._table(
            features, list(zip(vector_hashes(given), ids, strict=True)) if ids else []
        )
        table.insert(0, "id", ids or range(len(table)))
        return table

    def _judge(self, features: np.ndarray) -> Verdict:
        head, none = self.head, np.zeros(len(features), bool)
        if "examples" in head:
            return from_tensors(head)(features)
        if "cohesion" in head:  # `discover`'s, in format 2
            points = Whitening(head["mean"], head["whitening"])(features)
            clusters, chances = classify(points, head["centres"])
            return Verdict(clusters, chances * head["cohesion"][clusters], none)
        temperature = self.about.get("temperature") or PAPER.student_temperature
        return Verdict(*classify(features, head[""], temperature), none)

    def _table(self, features: np.ndarray, images: list[tuple[str, str]]) -> pd.DataFrame:
        """`images` holds each row's hash and its path or id, if it has them."""
        clusters, confidence, outlier = self._judge(features)
        labels = pd.Series(self.labels, dtype="str").reindex(np.where(outlier, -1, clusters))
        numbers = self.about.get("numbers") or []
        # A model of 0.5 has no numbers for clusters that were empty and came last.
        numbers = [
            *numbers,
            *range(1 + max(numbers, default=-1), max(numbers, default=0) + 2 + clusters.max()),
        ]
        table = {"cluster": np.take(numbers, clusters), "label": labels.array}
        found = pd.DataFrame(table | {"confidence": confidence.astype(float), "outlier": outlier})
        return self.now.corrected(found, images) if self.now else found
