"""The one training loop, of every method and stage."""

import math
from collections.abc import Iterator
from itertools import islice, tee

import numpy as np
import torch

from startover.bank.views import Source
from startover.errors import UserError
from startover.runtime.devices import upload
from startover.runtime.progress import Progress
from startover.training import schedule
from startover.training.network import Momentum, Network
from startover.training.objectives import Objective
from startover.training.parallel import share
from startover.training.step import GraphedStep, ParallelStep, Step, StepFunction
from startover.tuning import PAPER, Tuning


def train(
    network: Network,
    momentum: Momentum,
    source: Source,
    labels: np.ndarray,
    objective: Objective,
    *,
    epochs: int,
    block_lr: float,
    seed: list[int],
    done: int = 0,
    tuning: Tuning = PAPER,
) -> Iterator[dict[str, float]]:
    """Train `network` and `momentum` in place, yielding each epoch's mean loss terms.

    `labels` holds the cluster of each of the source's images, or -1 for an unlabelled one.
    `done` epochs have been trained already. Several processes multiply batch and rates.
    """
    device, (rank, processes) = source.device, share()
    network.to(device)
    momentum.update({name: value.to(device) for name, value in momentum.items()})
    step = (ParallelStep if processes > 1 else Step)(
        network, momentum, objective, block_lr, tuning.head_lr
    )
    run: StepFunction = GraphedStep(step) if device.type == "cuda" and processes == 1 else step
    drawn = schedule.batches(
        labels, source.rotation, epochs, seed, done, processes, tuning.batch_size
    )
    requests, ahead = tee(islice(drawn, rank, None, processes))
    batches = zip(requests, source.stream(ahead), strict=True)
    steps = schedule.steps_per_epoch(len(labels), processes, tuning.batch_size)
    progress = Progress(epochs, "epochs", done)
    for epoch in range(done, epochs):
        step.rate_share.fill_(processes * schedule.rate_share(epoch, epochs))
        step.temperature.fill_(schedule.teacher_temperature(epoch, epochs, tuning))
        history = []
        for request, tokens in islice(batches, steps):
            terms = run(tokens, upload(labels[request.images], device))
            history.append(torch.stack(list(terms.values())))
        means = dict(zip(terms, torch.stack(history).mean(0).tolist(), strict=True))
        # No loss has seen the weights that the last step leaves.
        broken = epoch == epochs - 1 and not all(w.isfinite().all() for w in network.parameters())
        if broken or not math.isfinite(means["loss"]):
            raise UserError(
                f"The loss turned NaN or infinite in epoch {epoch + 1}. "
                f"Lower block_lr, which is {block_lr:g}."
            )
        progress.advance(note=f", loss {means['loss']:.3f}")
        yield {"epoch": epoch + 1, "steps": steps, **means}
