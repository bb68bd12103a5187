"""Download the pretrained backbone, and fold its last block."""

from pathlib import Path

from startover.backbone.pretrained import export


def run(*, out: Path, name: str, image_size: int) -> None:
    export(name, image_size, out)
