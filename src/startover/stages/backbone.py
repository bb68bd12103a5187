"""Download the pretrained backbone, and fold its last block if it can be."""

from pathlib import Path

from startover.backbone.pretrained import export
from startover.backbone.spec import Backbone
from startover.runtime.progress import NEWS, log


def run(
    *, out: Path, backbone: str, image_size: int, file: str | None = None, int8: bool = False
) -> None:
    """`file` holds weights to use in place of the published ones."""
    log.log(NEWS, f"{backbone}, {f'from {file}' if file else 'which is downloaded on first use'}")
    export(Backbone(backbone, image_size, file, int8), out)
