"""Put all that `startover predict` needs into one file: ViT, trained block and classes."""

from pathlib import Path
from typing import Any

from startover.datasets.manifest import class_names, training_rows
from startover.io.files import FORMAT_KEY, PORTABLE_VERSION, read_json
from startover.io.tensors import read_about, read_tensors, write_tensors


def run(
    *,
    out: Path,
    labels: Path,
    vit: Path,
    model: Path,
    classifier: Path | None = None,
    numbers: Path | None = None,
    cropper: dict[str, Any],
    averaged: int = 1,
    banked: bool,
) -> None:
    block = {f"block.{name}": array for name, array in read_tensors(model, "block.").items()}
    head = (
        read_tensors(classifier)
        if classifier
        else {"prototypes": read_tensors(model)["prototypes"]}
    )
    about = {"cropper": cropper, "averaged": averaged, "rounded": banked, "profiles": True}
    about[FORMAT_KEY] = PORTABLE_VERSION
    about["labels"] = class_names(training_rows(labels)).tolist()
    about["numbers"] = read_json(numbers)["numbers"] if numbers else None
    arrays = read_tensors(vit) | block | head
    write_tensors(out / "model.safetensors", arrays, read_about(vit) | about)
