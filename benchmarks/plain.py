"""The loop that published code uses: fresh views through all twelve timm blocks at every step."""

import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision import transforms

from startover.bank.frozen import load_vit
from startover.bank.rotation import Rotation
from startover.io.images import CROP_SHARE
from startover.runtime.devices import half_precision
from startover.training.network import load_network
from startover.training.objectives import simgcd
from startover.training.schedule import batches


def plain_steps(
    backbone: Path,
    paths: Sequence[str],
    labels: np.ndarray,
    classes: int,
    device: torch.device,
    *,
    half: bool = False,
) -> Iterator[float]:
    """Train the last block and the heads with SimGCD, yielding the seconds of each step.

    Loading the images is not timed, because a loader's workers can hide it.
    """
    vit = load_vit(backbone / "vit.safetensors").requires_grad_(False).to(device)
    vit.blocks[-1].requires_grad_(True)
    network, _ = load_network(backbone / "model.safetensors", classes, seed=0)
    network.to(device)
    weights = [*vit.blocks[-1].parameters(), *network.projection.parameters(), network.prototypes]
    optimiser = torch.optim.SGD(weights, lr=0.1, momentum=0.9, weight_decay=5e-5)
    size = vit.patch_embed.img_size[0]
    augment = transforms.Compose(
        [
            transforms.Resize(int(size / CROP_SHARE), transforms.InterpolationMode.BICUBIC),
            transforms.RandomCrop(size),
            transforms.RandomHorizontalFlip(),
            transforms.ToTensor(),
            transforms.Normalize(vit.pretrained_cfg["mean"], vit.pretrained_cfg["std"]),
        ]
    )
    for request in batches(labels, Rotation(np.arange(len(labels)), 2), epochs=200, seed=[0]):
        rows = request.images[: len(request.images) // 2]
        images = [Image.open(paths[row]).convert("RGB") for row in rows]
        pixels = torch.stack([augment(image) for image in images * 2]).to(device)
        targets = torch.from_numpy(labels[request.images]).to(device)
        started = time.perf_counter()
        with half_precision(device) if half else nullcontext():
            features = vit(pixels)
        outputs = network.heads(features.float())
        optimiser.zero_grad()
        loss = simgcd(outputs, targets, torch.tensor(0.07), entropy_weight=1)["loss"]
        loss.backward()
        optimiser.step()
        loss.item()  # waits for the device
        yield time.perf_counter() - started
