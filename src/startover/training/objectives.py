"""What each kind of training minimises. An objective returns its terms, and their sum as `loss`."""

from collections.abc import Callable
from typing import NamedTuple

import torch

from startover.training import losses

SUPERVISED_WEIGHT = 0.35


class Outputs(NamedTuple):
    """What the heads make of 2B views."""

    similarities: torch.Tensor  # (2B, 2B) cosines between projections
    cosines: torch.Tensor  # (2B, classes) cosines between features and prototypes


Terms = dict[str, torch.Tensor]
Objective = Callable[[Outputs, torch.Tensor, torch.Tensor], Terms]  # labels, teacher temperature


def simgcd(
    outputs: Outputs, labels: torch.Tensor, temperature: torch.Tensor, *, entropy_weight: float
) -> Terms:
    terms = {
        "supcon": losses.supervised_contrastive(outputs.similarities, labels),
        "ce": losses.cross_entropy(outputs.cosines, labels),
        "contrastive": losses.self_contrastive(outputs.similarities),
        "distillation": losses.self_distillation(outputs.cosines, temperature),
        "imbalance": losses.imbalance(outputs.cosines),
    }
    supervised = terms["supcon"] + terms["ce"]
    rest = terms["contrastive"] + terms["distillation"] + entropy_weight * terms["imbalance"]
    return {"loss": SUPERVISED_WEIGHT * supervised + (1 - SUPERVISED_WEIGHT) * rest, **terms}


def gcd(outputs: Outputs, labels: torch.Tensor, temperature: torch.Tensor) -> Terms:
    supcon = losses.supervised_contrastive(outputs.similarities, labels)
    contrastive = losses.self_contrastive(outputs.similarities)
    loss = SUPERVISED_WEIGHT * supcon + (1 - SUPERVISED_WEIGHT) * contrastive
    return {"loss": loss, "supcon": supcon, "contrastive": contrastive}


def selector(
    outputs: Outputs, labels: torch.Tensor, temperature: torch.Tensor, *, terms: str = "both"
) -> Terms:
    """A round's SupCon + CE (the paper's Eq. 9, with lambda = 1), or `supcon` or `ce` alone."""
    supcon = losses.supervised_contrastive(outputs.similarities, labels)
    ce = losses.cross_entropy(outputs.cosines, labels)
    loss = float(terms != "ce") * supcon + float(terms != "supcon") * ce
    return {"loss": loss, "supcon": supcon, "ce": ce}


def adapter(outputs: Outputs, labels: torch.Tensor, temperature: torch.Tensor) -> Terms:
    ce = losses.cross_entropy(outputs.cosines, labels)
    return {"loss": ce, "ce": ce}


OBJECTIVES: dict[str, Callable[..., Terms]] = {
    objective.__name__: objective for objective in (simgcd, gcd, selector, adapter)
}
