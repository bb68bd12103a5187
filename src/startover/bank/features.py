"""The features of images: of the first view, or the mean over the first few views."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn.functional import normalize

from startover.backbone.folded import Blend, FoldedBlock, NoBlock
from startover.bank.views import Request, Source
from startover.errors import UserError
from startover.runtime.progress import Progress

BATCH_VIEWS = 256


# From (B, D) unit features and their (B, L) summaries of earlier layers to what is kept of both.
Mixing = Callable[[np.ndarray, np.ndarray], np.ndarray]


@torch.no_grad()
def extract(
    block: FoldedBlock | Blend | NoBlock,
    source: Source,
    *,
    averaged: int = 1,
    quietly: bool = False,
    mixing: Mixing | None = None,
) -> np.ndarray:
    """(N, D) unit-length features of the source's images."""
    block.to(source.device)
    size, views, count = BATCH_VIEWS // averaged, np.arange(averaged), len(source.rotation.order)
    batches = np.split(source.rotation.order, range(size, count, size))
    requests = [Request(each.repeat(averaged), np.tile(views, len(each))) for each in batches]
    features = np.empty((count, 0), np.float32)
    progress = Progress(count, "images")
    for images, tokens in zip(batches, source.stream(requests), strict=True):
        found = normalize(block(tokens))
        if averaged > 1:
            found = normalize(found.unflatten(0, (-1, averaged)).mean(1))
        rows = found.cpu().numpy()
        if mixing:
            layers = tokens.layers.float().unflatten(0, (len(images), averaged)).mean(1)
            rows = mixing(rows, layers.cpu().numpy())
        features = features if features.size else np.empty((count, rows.shape[1]), np.float32)
        features[images] = rows
        if not np.isfinite(features[images]).all():
            raise UserError(
                f"The model gives features that are not finite on {source.device}. Its weights may "
                "be damaged, or overflow a GPU without bfloat16: try device: cpu."
            )
        if not quietly:
            progress.advance(len(images))
    return features
