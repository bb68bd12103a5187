"""Put all that `startover predict` needs into one file: ViT, trained block and classes."""

from pathlib import Path
from typing import Any

from startover.datasets.manifest import class_names, training_rows
from startover.tensors import read_about, read_tensors, write_tensors


def run(*, out: Path, manifest: Path, vit: Path, model: Path, cropper: dict[str, Any]) -> None:
    block = {f"block.{name}": array for name, array in read_tensors(model, "block.").items()}
    prototypes = {"prototypes": read_tensors(model, "prototypes")[""]}
    about = {"cropper": cropper, "labels": class_names(training_rows(manifest)).tolist()}
    arrays = read_tensors(vit) | block | prototypes
    write_tensors(out / "model.safetensors", arrays, read_about(vit) | about)
