"""The loss terms. A batch has 2B views: B first views, then the second views in the same order.

`labels` is (2B,), with -1 for a view of an unlabelled image. Unlabelled views are masked and
never indexed away, so that no shape depends on the data and a step can be a CUDA graph.
"""

import math

import torch
from torch.nn import functional

from startover.tuning import PAPER

EXCLUDED = -1e9  # a logit whose exponential is 0; -inf would make an all-masked row NaN


def _partners(rows: torch.Tensor) -> torch.Tensor:
    """Row i becomes that of the same image's other view."""
    return rows.roll(len(rows) // 2, dims=0)


def _diagonal(similarities: torch.Tensor) -> torch.Tensor:
    return torch.eye(len(similarities), dtype=torch.bool, device=similarities.device)


def _mean_where(values: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The mean along the last axis where `mask` holds, and 0 if it holds nowhere."""
    return (values * mask).sum(-1) / mask.sum(-1).clamp(min=1)


def self_contrastive(
    similarities: torch.Tensor, temperature: float = PAPER.contrastive_temperature
) -> torch.Tensor:
    """InfoNCE on (2B, 2B) cosines, with the other view as the one positive."""
    logits = (similarities / temperature).masked_fill(_diagonal(similarities), EXCLUDED)
    return -_partners(logits.log_softmax(1)).diagonal().mean()


def supervised_contrastive(
    similarities: torch.Tensor, labels: torch.Tensor, temperature: float = PAPER.supcon_temperature
) -> torch.Tensor:
    """SupCon on (2B, 2B) cosines, among the labelled views alone."""
    labelled = labels >= 0
    others = labelled & ~_diagonal(similarities)
    logits = (similarities / temperature).masked_fill(~others, EXCLUDED)
    positives = others & (labels[:, None] == labels)
    return -_mean_where(_mean_where(logits.log_softmax(1), positives), labelled)


def cross_entropy(
    cosines: torch.Tensor, labels: torch.Tensor, temperature: float = PAPER.student_temperature
) -> torch.Tensor:
    """Of the labelled views, from (2B, classes) cosines with the prototypes."""
    logits = cosines / temperature
    losses = functional.cross_entropy(logits, labels.clamp(min=0), reduction="none")
    return _mean_where(losses, labels >= 0)


def self_distillation(
    cosines: torch.Tensor,
    teacher_temperature: torch.Tensor,
    temperature: float = PAPER.student_temperature,
) -> torch.Tensor:
    """Each view learns the other view's sharpened prediction."""
    targets = _partners(cosines.detach() / teacher_temperature).softmax(1)
    return -(targets * (cosines / temperature).log_softmax(1)).sum(1).mean()


def imbalance(
    cosines: torch.Tensor, temperature: float = PAPER.student_temperature
) -> torch.Tensor:
    """The divergence of the batch's mean prediction from the uniform one."""
    mean = (cosines / temperature).softmax(1).mean(0)
    return math.log(len(mean)) + (mean * mean.log()).sum()
