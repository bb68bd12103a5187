"""The trained network: the folded block under a projection head and a cosine classifier."""

from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

from startover.backbone.folded import FoldedBlock, load_block
from startover.backbone.views import Tokens
from startover.tensors import read_tensors, write_tensors
from startover.training.objectives import Outputs

HIDDEN, PROJECTED = 2048, 256

Momentum = dict[str, torch.Tensor]


class Network(nn.Module):
    def __init__(self, block: FoldedBlock, classes: int, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.block = block
        self.projection = nn.Sequential(
            nn.Linear(block.width, HIDDEN),
            nn.GELU(),
            nn.Linear(HIDDEN, HIDDEN),
            nn.GELU(),
            nn.Linear(HIDDEN, PROJECTED),
        )
        for name, parameter in self.projection.named_parameters():
            if name.endswith("weight"):
                nn.init.normal_(parameter, std=0.02, generator=generator)
            else:
                nn.init.zeros_(parameter)
        # Only the direction counts, but it turns at a speed of 1 / norm^2: keep this scale.
        bound = block.width**-0.5
        start = torch.empty(classes, block.width).uniform_(-bound, bound, generator=generator)
        self.prototypes = nn.Parameter(start)

    def forward(self, tokens: Tokens) -> Outputs:
        return self.heads(self.block(tokens))

    def heads(self, features: torch.Tensor) -> Outputs:
        projected = functional.normalize(self.projection(features))
        cosines = functional.normalize(features) @ functional.normalize(self.prototypes).T
        return Outputs(projected @ projected.T, cosines)

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}


def save_network(path: Path, network: Network, momentum: Momentum) -> None:
    state = network.state_dict() | {f"momentum.{name}": value for name, value in momentum.items()}
    arrays = {name: tensor.cpu().numpy() for name, tensor in state.items()}
    write_tensors(path, arrays, {"heads": network.block.heads, "eps": network.block.eps})


def load_network(path: Path, classes: int, seed: int) -> tuple[Network, Momentum]:
    """Go on from a model file. The pretrained one has no heads: they start from the seed."""
    network = Network(load_block(path), classes, seed)
    stored = {name: torch.from_numpy(array) for name, array in read_tensors(path).items()}
    network.load_state_dict(
        {name: stored.get(name, fresh) for name, fresh in network.state_dict().items()}
    )
    momentum = {
        name: stored.get(f"momentum.{name}", torch.zeros_like(weight)).clone()
        for name, weight in network.trained().items()
    }
    return network, momentum
