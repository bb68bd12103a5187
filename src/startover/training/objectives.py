"""What each kind of training minimises. An objective returns its terms, and their sum as `loss`."""

from collections.abc import Callable
from typing import NamedTuple

import torch

from startover.training import losses
from startover.tuning import PAPER, Tuning


class Outputs(NamedTuple):
    """What the heads make of 2B views."""

    similarities: torch.Tensor  # (2B, 2B) cosines between projections
    cosines: torch.Tensor  # (2B, classes) cosines between features and prototypes


Terms = dict[str, torch.Tensor]
Objective = Callable[[Outputs, torch.Tensor, torch.Tensor], Terms]  # labels, teacher temperature


def simgcd(
    outputs: Outputs,
    labels: torch.Tensor,
    temperature: torch.Tensor,
    tuning: Tuning = PAPER,
    *,
    entropy_weight: float,
) -> Terms:
    similarities, cosines, student = *outputs, tuning.student_temperature
    terms = {
        "supcon": losses.supervised_contrastive(similarities, labels, tuning.supcon_temperature),
        "ce": losses.cross_entropy(cosines, labels, student),
        "contrastive": losses.self_contrastive(similarities, tuning.contrastive_temperature),
        "distillation": losses.self_distillation(cosines, temperature, student),
        "imbalance": losses.imbalance(cosines, student),
    }
    supervised, weight = terms["supcon"] + terms["ce"], tuning.supervised_weight
    rest = terms["contrastive"] + terms["distillation"] + entropy_weight * terms["imbalance"]
    return {"loss": weight * supervised + (1 - weight) * rest, **terms}


def gcd(
    outputs: Outputs, labels: torch.Tensor, temperature: torch.Tensor, tuning: Tuning = PAPER
) -> Terms:
    supcon = losses.supervised_contrastive(outputs.similarities, labels, tuning.supcon_temperature)
    contrastive = losses.self_contrastive(outputs.similarities, tuning.contrastive_temperature)
    loss = tuning.supervised_weight * supcon + (1 - tuning.supervised_weight) * contrastive
    return {"loss": loss, "supcon": supcon, "contrastive": contrastive}


def selector(
    outputs: Outputs,
    labels: torch.Tensor,
    temperature: torch.Tensor,
    tuning: Tuning = PAPER,
    *,
    terms: str = "both",
) -> Terms:
    """A round's SupCon + lambda CE (the paper's Eq. 9), or `supcon` or `ce` alone."""
    supcon = losses.supervised_contrastive(outputs.similarities, labels, tuning.supcon_temperature)
    ce = losses.cross_entropy(outputs.cosines, labels, tuning.student_temperature)
    loss = float(terms != "ce") * supcon + tuning.ce_weight * (terms != "supcon") * ce
    return {"loss": loss, "supcon": supcon, "ce": ce}


def adapter(
    outputs: Outputs, labels: torch.Tensor, temperature: torch.Tensor, tuning: Tuning = PAPER
) -> Terms:
    ce = losses.cross_entropy(outputs.cosines, labels, tuning.student_temperature)
    return {"loss": ce, "ce": ce}


OBJECTIVES: dict[str, Callable[..., Terms]] = {
    objective.__name__: objective for objective in (simgcd, gcd, selector, adapter)
}
