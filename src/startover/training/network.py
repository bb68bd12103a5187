"""The trained networks: the folded block under SimGCD's heads, GCD's, or a classifier alone."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from startover.backbone.folded import FoldedBlock, load_block
from startover.backbone.tokens import Tokens
from startover.io.tensors import read_tensors, write_tensors
from startover.training.objectives import Outputs
from startover.training.wide import wide_similarities

HIDDEN, PROJECTED, WIDE = 2048, 256, 65_536

Momentum = dict[str, torch.Tensor]


def _unit_rows(count: int, width: int, generator: torch.Generator) -> nn.Parameter:
    """Only a row's direction counts, but it turns at a speed of 1 / norm^2: keep this scale."""
    bound = width**-0.5
    return nn.Parameter(torch.empty(count, width).uniform_(-bound, bound, generator=generator))


def _projection(width: int, generator: torch.Generator) -> nn.Module:
    head = nn.Sequential(
        nn.Linear(width, HIDDEN),
        nn.GELU(),
        nn.Linear(HIDDEN, HIDDEN),
        nn.GELU(),
        nn.Linear(HIDDEN, PROJECTED),
    )
    for name, parameter in head.named_parameters():
        if name.endswith("weight"):
            nn.init.normal_(parameter, std=0.02, generator=generator)
        else:
            nn.init.zeros_(parameter)
    return head


class Network(nn.Module):
    """SimGCD's and the selector's: a projection head and a cosine classifier."""

    decays_vectors = False  # whether biases and gains take weight decay
    steps_relatively = False  # whether the block's rate is a share of each tensor's length
    in_bfloat16 = False  # whether the block and the projection multiply in it; the losses never do

    def __init__(self, block: FoldedBlock, classes: int, seed: int) -> None:
        super().__init__()
        self.block = block
        self._add_heads(classes, torch.Generator().manual_seed(seed))

    def _add_heads(self, classes: int, generator: torch.Generator) -> None:
        self.projection = _projection(self.block.width, generator)
        self.prototypes = _unit_rows(classes, self.block.width, generator)

    def forward(self, tokens: Tokens) -> Outputs:
        with self._precision(tokens.cls):
            features = self.block(tokens)
        return self.heads(features)

    def _precision(self, like: torch.Tensor) -> torch.autocast:
        # A CUDA graph cannot capture autocast's cache.
        return torch.autocast(
            like.device.type, torch.bfloat16, self.in_bfloat16, cache_enabled=False
        )

    def _project(self, features: torch.Tensor) -> torch.Tensor:
        with self._precision(features):
            projected = self.projection(features)
        return functional.normalize(projected.to(features.dtype))

    def heads(self, features: torch.Tensor) -> Outputs:
        projected = self._project(features)
        return Outputs(projected @ projected.T, self._cosines(features))

    def _cosines(self, features: torch.Tensor) -> torch.Tensor:
        return functional.normalize(features) @ functional.normalize(self.prototypes).T

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}


class GcdNetwork(Network):
    """GCD's: the projection head ends in a wide layer, and there is no classifier."""

    decays_vectors = True

    def _add_heads(self, classes: int, generator: torch.Generator) -> None:
        self.projection = _projection(self.block.width, generator)
        self.wide = _unit_rows(WIDE, PROJECTED, generator)

    def heads(self, features: torch.Tensor) -> Outputs:
        projected = self._project(features)
        return Outputs(wide_similarities(projected, self.wide), features[:, :0])


class Adapter(Network):
    """`discover`'s: the cosine classifier alone."""

    steps_relatively = True

    def _add_heads(self, classes: int, generator: torch.Generator) -> None:
        self.prototypes = _unit_rows(classes, self.block.width, generator)

    def heads(self, features: torch.Tensor) -> Outputs:
        return Outputs(features[:, :0], self._cosines(features))


NETWORKS = {"gcd": GcdNetwork, "adapter": Adapter}  # by objective; the others train a Network


def to_arrays(tensors: Mapping[str, torch.Tensor], prefix: str = "") -> dict[str, np.ndarray]:
    return {prefix + name: tensor.cpu().numpy() for name, tensor in tensors.items()}


def network_arrays(network: Network, momentum: Momentum) -> dict[str, np.ndarray]:
    return to_arrays(network.state_dict()) | to_arrays(momentum, "momentum.")


def save_model(
    path: Path, block: FoldedBlock, arrays: Mapping[str, np.ndarray], **about: Any
) -> None:
    """`arrays` holds the weights of a block of this shape, and whatever else is kept."""
    write_tensors(path, arrays, block.about() | about)


def load_network(
    path: Path, classes: int, seed: int, kind: type[Network] = Network
) -> tuple[Network, Momentum]:
    """Go on from a model file. The pretrained one has no heads: they start from the seed."""
    network = kind(load_block(path), classes, seed)
    stored = {name: torch.from_numpy(array) for name, array in read_tensors(path).items()}
    network.load_state_dict(
        {name: stored.get(name, fresh) for name, fresh in network.state_dict().items()}
    )
    momentum = {
        name: stored.get(f"momentum.{name}", torch.zeros_like(weight)).clone()
        for name, weight in network.trained().items()
    }
    return network, momentum
