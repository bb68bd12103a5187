"""One step of SGD. It has static shapes and never waits for the device."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel
from torch.optim.sgd import sgd

from startover.backbone.tokens import Tokens
from startover.training.network import Momentum, Network
from startover.training.objectives import Objective, Terms
from startover.tuning import PAPER

MOMENTUM = 0.9
WEIGHT_DECAY = 5e-5
TINY = 1e-12
EAGER_STEPS = 3  # cuBLAS and autograd set themselves up in these, which a capture must not do

StepFunction = Callable[[Tokens, torch.Tensor], Terms]


class Step:
    def __init__(
        self,
        network: Network,
        momentum: Momentum,
        objective: Objective,
        block_lr: float,
        head_lr: float = PAPER.head_lr,
    ) -> None:
        self.network, self.momentum, self.objective = network, momentum, objective
        self.weights = network.trained()
        self.groups: dict[tuple[float, float], list[str]] = {}
        for name, weight in self.weights.items():
            rate = block_lr if name.startswith("block.") else head_lr
            decay = WEIGHT_DECAY * (weight.ndim > 1 or network.decays_vectors)
            self.groups.setdefault((rate, decay), []).append(name)
        # Tensors, so that a captured graph sees them change.
        self.rate_share = torch.ones((), device=weight.device)
        self.temperature = torch.ones((), device=weight.device)

    def __call__(self, tokens: Tokens, labels: torch.Tensor) -> Terms:
        terms, gradients = self._differentiate(tokens, labels)
        self._descend(dict(zip(self.weights, gradients, strict=True)))
        return {name: term.detach() for name, term in terms.items()}

    def _differentiate(self, tokens: Tokens, labels: torch.Tensor) -> tuple[Terms, Sequence[Any]]:
        terms = self.objective(self.network(tokens), labels, self.temperature)
        return terms, torch.autograd.grad(terms["loss"], list(self.weights.values()))

    @torch.no_grad()
    def _descend(self, gradients: dict[str, torch.Tensor]) -> None:
        if self.network.steps_relatively:  # LARS, so that one rate suits every backbone
            for name, weight in self.weights.items():
                if name.startswith("block."):
                    scale = weight.norm() / gradients[name].norm().clamp(min=TINY)
                    gradients[name] = scale * gradients[name]
        for (rate, decay), names in self.groups.items():
            sgd(
                [self.weights[name] for name in names],
                [gradients[name].contiguous() for name in names],  # the fused kernel assumes it
                [self.momentum[name] for name in names],
                fused=True,
                lr=rate * self.rate_share,  # type: ignore[arg-type]
                weight_decay=decay,
                momentum=MOMENTUM,
                dampening=0.0,
                nesterov=False,
                maximize=False,
            )


class ParallelStep(Step):
    """One of several processes' steps: each has a batch, and all take the mean gradient."""

    @cached_property
    def shared(self) -> DistributedDataParallel:
        # This setting keeps the first step's buckets. Otherwise their layout, and with it the
        # order of the sums, would change after the first step, also that of a resumed run.
        return DistributedDataParallel(self.network, find_unused_parameters=True)

    def _differentiate(self, tokens: Tokens, labels: torch.Tensor) -> tuple[Terms, Sequence[Any]]:
        self.network.zero_grad()
        terms = self.objective(self.shared(tokens), labels, self.temperature)
        terms["loss"].backward()
        return terms, [weight.grad for weight in self.weights.values()]


class GraphedStep:
    """A step replayed as one CUDA graph. Its terms are valid until the next call."""

    def __init__(self, step: StepFunction) -> None:
        self.step, self.calls = step, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, tokens: Tokens, labels: torch.Tensor) -> Terms:
        self.calls += 1
        if self.calls <= EAGER_STEPS:
            torch.cuda.synchronize()
            with torch.cuda.stream(self.stream):
                terms = self.step(tokens, labels)
            torch.cuda.synchronize()
            return terms
        if self.calls == EAGER_STEPS + 1:
            self.batch = [part.clone() for part in (*tokens, labels)]
            # thread_local: the prefetching thread may pin memory during the capture.
            with torch.cuda.graph(
                self.graph, stream=self.stream, capture_error_mode="thread_local"
            ):
                self.terms = self.step(Tokens(*self.batch[:-1]), self.batch[-1])
        for static, part in zip(self.batch, (*tokens, labels), strict=True):
            static.copy_(part)
        self.graph.replay()
        return self.terms
