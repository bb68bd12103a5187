"""GCD's 65,536-wide layer of unit rows, without its wide outputs.

The losses need only cosines between outputs, and (U a) . (U b) = a . (U^T U) b.
"""

from typing import Any

import torch

ROWS_PER_PIECE = 2048  # so that a piece stays in the CPU's cache


def _pieces(rows: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return (rows,) if rows.is_cuda else rows.split(ROWS_PER_PIECE)


class _Gram(torch.autograd.Function):
    """U^T U, where U is `rows` with each row scaled to length 1."""

    @staticmethod
    def forward(ctx: Any, rows: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(rows)
        gram = rows.new_zeros((rows.shape[1], rows.shape[1]))
        for piece in _pieces(rows):
            unit = piece / piece.norm(dim=1, keepdim=True)
            gram.addmm_(unit.T, unit)
        return gram

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> torch.Tensor:
        (rows,) = ctx.saved_tensors
        symmetric, result = gradient + gradient.T, torch.empty_like(rows)
        for piece, pull in zip(_pieces(rows), _pieces(result), strict=True):
            inverse = piece.norm(dim=1, keepdim=True) ** -2
            torch.mm(piece, symmetric, out=pull)
            along = (pull * piece).sum(1, keepdim=True) * inverse
            pull.addcmul_(piece, along, value=-1).mul_(inverse)
        return result


def wide_similarities(projected: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """(B, B) cosines between the layer's outputs for (B, P) inputs, given its (W, P) rows."""
    products = projected @ _Gram.apply(rows) @ projected.T
    inverse = products.diagonal().rsqrt()
    return products * inverse * inverse[:, None]
