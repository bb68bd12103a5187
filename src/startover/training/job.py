"""A training from file to file, as every stage that trains runs it."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from startover.bank.features import extract
from startover.bank.source import open_repeatedly
from startover.clustering.batched import batched_kmeans
from startover.clustering.matching import matched
from startover.io.files import CHECKPOINT, content_hash, digest, duplicate, reading
from startover.io.tables import write_table
from startover.io.tensors import read_about, read_tensors
from startover.runtime.curves import Curves
from startover.runtime.devices import choose_devices, upload
from startover.runtime.progress import NEWS, log
from startover.training.checkpoint import Pace, made_by
from startover.training.loop import train
from startover.training.network import (
    NETWORKS,
    Network,
    load_network,
    network_arrays,
    save_model,
    to_arrays,
)
from startover.training.objectives import OBJECTIVES
from startover.training.parallel import run_on_each, share
from startover.tuning import PAPER, Tuning

MODEL, BLOCK, LOSSES = "model.safetensors", "block.safetensors", "losses.parquet"
KEPT = ("block.", "prototypes")  # the other heads serve their training alone


@dataclass(frozen=True)
class Recipe:
    objective: str  # a key of OBJECTIVES
    options: dict[str, Any]  # its keyword arguments
    classes: int
    epochs: int
    block_lr: float
    seed: list[int]
    processes: int = 1
    precision: str = "float32"
    tuning: Tuning = PAPER


@dataclass(frozen=True)
class Training:
    out: Path
    start: Path
    rows: pd.DataFrame  # of the manifest; `class_index` is the label or -1
    source: dict[str, Any]
    recipe: Recipe
    validation: pd.DataFrame | None = None  # with these, the best epoch is kept, not the last
    prototypes: np.ndarray | None = None  # the directions that they start in, if not random ones
    model: str = MODEL  # the name of the file

    def run(self, device: str, reusable: Path | None = None) -> None:
        """Write the model and its losses. The model `reusable` is copied if it is the same."""
        fingerprint = self._fingerprint()
        if reusable and made_by(reusable, fingerprint):
            log.info(f"the same training as {reusable}, which is copied")
            for name in self.model, LOSSES:
                duplicate(reusable.with_name(name), self.out / name, link=False)
        else:
            devices = choose_devices(device, self.recipe.processes)
            run_on_each(devices, partial(self._train, fingerprint))

    def _fingerprint(self) -> str:
        """Of all data and settings. A bank's name says what made it; its place does not."""
        with reading(self.start):
            start = content_hash(self.start.read_bytes())
        source = self.source | {"bank": Path(self.source.get("bank", "")).name, "root": None}
        tables = (rows for rows in (self.rows, self.validation) if rows is not None)
        images = [[rows["hash"].tolist(), rows["class_index"].tolist()] for rows in tables]
        return digest([asdict(self.recipe), start, source, images])

    def _train(self, fingerprint: str, device: torch.device) -> None:
        recipe, checkpoint, leads = self.recipe, self.out / CHECKPOINT, share()[0] == 0
        views = open_repeatedly(self.source, self.rows, device, recipe.epochs)
        labels = self.rows["class_index"].to_numpy("int64")
        log.info(f"{len(labels)} images, {(labels >= 0).sum()} with a label, on {device}")
        history: list[dict[str, float]] = []
        best: dict[str, np.ndarray] = {}
        if made_by(checkpoint, fingerprint):
            history, best = read_about(checkpoint)["history"], read_tensors(checkpoint, "best.")
            log.log(NEWS, f"resuming after epoch {len(history)}")
        kind = NETWORKS.get(recipe.objective, Network)
        start = checkpoint if history else self.start
        network, momentum = load_network(start, recipe.classes, recipe.seed[0], kind)
        network.in_bfloat16 = recipe.precision == "bfloat16"
        if self.prototypes is not None and not history:
            lengths = network.prototypes.data.norm(dim=1, keepdim=True)
            network.prototypes.data = torch.from_numpy(self.prototypes) * lengths
        save = partial(save_model, block=network.block, fingerprint=fingerprint)
        validate = self._validator(network, device) if leads else None
        objective = partial(OBJECTIVES[recipe.objective], tuning=recipe.tuning, **recipe.options)
        schedule: dict[str, Any] = {"epochs": recipe.epochs, "done": len(history)}
        schedule |= {"block_lr": recipe.block_lr, "seed": recipe.seed, "tuning": recipe.tuning}
        pace, curves = Pace(), Curves(self.out / "logs", history) if leads else None
        for epoch in train(network, momentum, views, labels, objective, **schedule):
            if validate:
                epoch["validation"] = validate()
                if all(epoch["validation"] > earlier["validation"] for earlier in history):
                    best = _block_arrays(network)
            history.append(epoch)
            if curves:
                curves.add(epoch)
            if leads and pace.due():
                with pace:
                    arrays = network_arrays(network, momentum)
                    arrays |= {f"best.{name}": array for name, array in best.items()}
                    save(checkpoint, arrays=arrays, history=history)
        if leads:
            write_table(self.out / LOSSES, pd.DataFrame(history))
            last = network_arrays(network, momentum)
            if recipe.objective != "selector":  # which trains on in the next round
                last = {name: last[name] for name in last if name.startswith(KEPT)}
            save(self.out / self.model, arrays=best or last)

    def _validator(self, network: Network, device: torch.device) -> Any:
        rows = self.validation
        if rows is None:
            return None
        views = open_repeatedly(self.source | {"views": 1, "window_gb": None}, rows, device)
        labels = rows["class_index"].to_numpy()

        def accuracy() -> float:
            features = upload(extract(network.block, views, quietly=True), device)
            clusters = batched_kmeans(features, len(np.unique(labels)), self.recipe.seed[0])
            return 100 * float(matched(clusters, labels).mean())

        return accuracy


def _block_arrays(network: Network) -> dict[str, np.ndarray]:
    arrays = to_arrays(network.block.state_dict(), "block.")
    return {name: array.copy() for name, array in arrays.items()}
