"""Download the pretrained backbone, and fold its last block."""

from pathlib import Path

from startover.backbone.pretrained import export
from startover.runtime.progress import NEWS, log


def run(*, out: Path, backbone: str, image_size: int) -> None:
    log.log(NEWS, f"{backbone}, which is downloaded on first use")
    export(backbone, image_size, out)
