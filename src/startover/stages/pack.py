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
    vit: Path | None = None,
    model: Path | None = None,
    start: Path | None = None,
    classifier: Path | None = None,
    numbers: Path | None = None,
    cropper: dict[str, Any],
    averaged: int = 1,
    banked: bool,
    student_temperature: float | None = None,
) -> None:
    """The block of `start` is blended with that of `model`. Embeddings have neither, nor a ViT."""
    arrays = read_tensors(vit) if vit else {}
    for prefix, file in ("block.", model), ("start.", start):
        block = read_tensors(file, "block.") if file else {}
        arrays |= {prefix + name: array for name, array in block.items()}
    if classifier:
        arrays |= read_tensors(classifier)
    elif model:
        arrays["prototypes"] = read_tensors(model, "prototypes")[""]
    about = {"cropper": cropper, "averaged": averaged, "rounded": banked, "profiles": True}
    about |= {
        FORMAT_KEY: PORTABLE_VERSION,
        "blended": bool(start),
        "temperature": student_temperature,
    }
    about["labels"] = class_names(training_rows(labels)).tolist()
    about["numbers"] = read_json(numbers)["numbers"] if numbers else None
    write_tensors(out / "model.safetensors", arrays, (read_about(vit) if vit else {}) | about)
