"""Download the pretrained backbone, and fold its last block."""

from pathlib import Path

from startover.backbone.pretrained import export
from startover.progress import log


def run(*, out: Path, name: str, image_size: int) -> None:
    log.info(f"{name}, which is downloaded on first use")
    export(name, image_size, out)
