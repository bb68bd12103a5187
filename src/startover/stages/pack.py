"""Write a seed's model as one file, which timm loads and with which `startover predict` sorts."""

from pathlib import Path
from typing import Any

from startover.backbone.unfolding import unfolded
from startover.datasets.manifest import class_names, training_rows
from startover.io.files import FORMAT_KEY, read_json
from startover.io.tensors import as_text, read_about, read_tensors, write_tensors


def run(
    *,
    out: Path,
    labels: Path,
    vit: Path | None = None,
    model: Path | None = None,
    start: Path | None = None,
    classifier: Path | None = None,
    mixture: Path | None = None,
    numbers: Path | None = None,
    cropper: dict[str, Any],
    averaged: int = 1,
    banked: bool,
    student_temperature: float | None = None,
    version: int,
) -> None:
    """The block of `start` is blended with that of `model`. Embeddings have neither, nor a ViT.

    A model of the paper's methods has timm's tensors and no others, so that timm loads it strictly.
    """
    arrays, about = (read_tensors(vit), read_about(vit)) if vit else ({}, {})
    if model and about["int8"]:
        arrays |= _block(model, "block.")
    elif model and "heads" in about:
        arrays = unfolded(read_tensors(model, "block.weights."), arrays)
    arrays |= _block(start, "start.") if start else {}
    arrays |= read_tensors(classifier) if classifier else {}
    arrays |= read_tensors(mixture) if mixture else {}
    if model and student_temperature:
        about["prototypes"] = as_text(read_tensors(model, "prototypes")[""])
    about |= {"cropper": cropper, "averaged": averaged, "rounded": banked, "profiles": True}
    about |= {FORMAT_KEY: version, "blended": bool(start), "temperature": student_temperature}
    about["labels"] = class_names(training_rows(labels)).tolist()
    about["numbers"] = read_json(numbers)["numbers"] if numbers else None
    write_tensors(out / "model.safetensors", arrays, about)


def _block(file: Path, prefix: str) -> dict[str, Any]:
    return {prefix + name: array for name, array in read_tensors(file, "block.").items()}
