"""A view as the bank holds it: one block of bytes, with each value of a token rounded to 8 bits."""

import torch

from startover.backbone.tokens import Tokens
from startover.bank.shards import EXTRA_ROWS

LARGEST_CODE = 127
LEAST_STEP = 1e-4  # for a channel that is the same in all tokens


def pack(tokens: Tokens) -> torch.Tensor:
    """(B, T + 8, D) int8 from unrounded tokens. Each channel of each view has its own range."""
    normed = tokens.codes.float()
    low, high = normed.aminmax(dim=1) if normed.numel() else 2 * [torch.zeros_like(tokens.cls)]
    centre = ((low + high) / 2).half()
    step = (torch.maximum(high - centre, centre - low) / LARGEST_CODE).clamp(min=LEAST_STEP).half()
    codes = ((normed - centre[:, None]) / step[:, None]).round_().to(torch.int8)
    extras = torch.cat(
        [part.view(torch.int8) for part in (centre, step, tokens.cls.contiguous())], 1
    )
    return torch.cat([codes, extras.unflatten(1, (EXTRA_ROWS, -1))], 1)


def unpack(packed: torch.Tensor) -> Tokens:
    """The parts of packed views. Nothing is copied."""
    width, extras = packed.shape[2], packed[:, -EXTRA_ROWS:].flatten(1)
    centre, step, cls = extras.split([2 * width, 2 * width, 4 * width], 1)
    ranges = centre.view(torch.float16), step.view(torch.float16)
    return Tokens(packed[:, :-EXTRA_ROWS], *ranges, cls.view(torch.float32), ranges[0][:, :0])
