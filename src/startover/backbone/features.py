"""The features of the centre crops."""

import numpy as np
import torch

from startover.backbone.folded import FoldedBlock
from startover.backbone.views import Request, Source
from startover.progress import Progress

BATCH_VIEWS = 256


@torch.no_grad()
def extract(block: FoldedBlock, source: Source, count: int, *, quietly: bool = False) -> np.ndarray:
    """(count, D) unit-length features of the source's images."""
    block.to(source.device)
    batches = np.split(np.arange(count), range(BATCH_VIEWS, count, BATCH_VIEWS))
    requests = [Request(images, np.zeros_like(images)) for images in batches]
    features = np.empty((count, block.width), np.float32)
    progress = Progress(count, "images")
    for images, tokens in zip(batches, source.stream(requests), strict=True):
        features[images] = torch.nn.functional.normalize(block(tokens)).cpu().numpy()
        if not quietly:
            progress.advance(len(images))
    return features
