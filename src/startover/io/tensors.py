"""Reading and writing safetensors files, each with a JSON description in its header."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save

from startover.io.files import FORMAT_KEY, FORMAT_VERSION, atomic, reading


def write_tensors(path: Path, tensors: Mapping[str, np.ndarray], about: Mapping[str, Any]) -> None:
    # One metadata entry, because safetensors orders several at random.
    metadata = {"startover": json.dumps({FORMAT_KEY: FORMAT_VERSION, **about})}
    arrays = {name: np.ascontiguousarray(array) for name, array in tensors.items()}
    with atomic(path) as temporary:
        temporary.write_bytes(save(arrays, metadata))


def read_tensors(path: Path, prefix: str = "") -> dict[str, np.ndarray]:
    """The tensors whose names start with `prefix`, named without it."""
    with reading(path, SafetensorError), safe_open(path, "numpy") as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names}


def tensor_names(path: Path) -> list[str]:
    with reading(path, SafetensorError), safe_open(path, "numpy") as file:
        return list(file.keys())


def as_text(array: np.ndarray) -> str:
    """For a header, where an array is out of the way of programs that load every tensor."""
    return base64.b64encode(save({"array": np.ascontiguousarray(array)})).decode()


def from_text(text: str) -> np.ndarray:
    return load(base64.b64decode(text))["array"]


def read_about(path: Path) -> dict[str, Any]:
    with reading(path, SafetensorError), safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["startover"])
