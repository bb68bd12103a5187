"""The frozen blocks in 8 bits, which ONNX Runtime multiplies several times faster on a CPU."""

import logging
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import torch


def quantise(trunk: torch.nn.Module, size: int) -> bytes:
    """An ONNX model for one crop. The weights use 7 of their bits, or older CPUs would overflow."""
    from onnxruntime.quantization import quantize_dynamic

    crop = torch.zeros((1, size, size, 3), dtype=torch.uint8)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        exact, rounded = Path(folder, "exact.onnx"), Path(folder, "rounded.onnx")
        # Tracing takes a second, where the newer exporter needs further packages.
        torch.onnx.export(
            trunk, (crop,), exact, dynamo=False, opset_version=20, input_names=["crop"]
        )
        logging.disable(logging.WARNING)  # it advises steps that change nothing here
        try:
            quantize_dynamic(exact, rounded, ["MatMul"], per_channel=True, reduce_range=True)
        finally:
            logging.disable(logging.NOTSET)
        return rounded.read_bytes()


class QuantisedTrunk:
    """Each crop runs alone on one thread, so its rounding depends on no other, and none spins."""

    def __init__(self, model: np.ndarray) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(
            model.tobytes(), options, ["CPUExecutionProvider"]
        )

    def __call__(self, crops: torch.Tensor) -> tuple[torch.Tensor, ...]:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            found = pool.map(
                lambda crop: self.session.run(None, {"crop": crop[None]}), crops.numpy()
            )
            return tuple(
                torch.from_numpy(np.concatenate(part)) for part in zip(*found, strict=True)
            )
