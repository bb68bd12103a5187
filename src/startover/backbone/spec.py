"""Which backbone is meant, and what is known of it before any work. This needs no torch."""

import os
import re
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from startover.datasets.hashes import hash_files
from startover.errors import UserError
from startover.io.files import digest, read_json, write_json

LIGHT, LIGHT_SIZE = "vit_small_patch14_dinov2.lvd142m", 168  # for a CPU
HUB = ("hf-hub:", "hf_hub:")
# Asking timm takes seconds, so the usual models' patches and widths are listed. A test checks them.
USUAL = {
    "vit_small_patch16_224.dino": (16, 384),
    "vit_base_patch16_224.dino": (16, 768),
    LIGHT: (14, 384),
    "vit_base_patch14_dinov2.lvd142m": (14, 768),
}


class Traits(NamedTuple):
    tokens: int  # of a view; 0 if the last block cannot be folded, and only the feature is kept
    width: int

    @property
    def foldable(self) -> bool:
        return self.tokens > 0


class Backbone(NamedTuple):
    name: str
    image_size: int
    weights: str | None = None  # a local file, in place of the published weights
    int8: bool = False  # whether the frozen blocks multiply in 8 bits

    @property
    def key(self) -> str:
        """Names all that decides the tokens but the size, in letters that suit a folder."""
        key = re.sub(r"[^\w.-]", "-", self.name)
        key += f"-{digest(self.name)[:6]}" * (key != self.name)
        key += f"-{self.weights_hash}" if self.weights else ""
        return key + "-int8" * self.int8

    @property
    def weights_hash(self) -> str | None:
        """A file of weights counts by its content, wherever it lies."""
        if not self.weights:
            return None
        known = user_cache() / f"weights-{digest(self.weights)}.json"
        return hash_files([self.weights], known, "The setting weights", limit=None)[0][:12]

    def traits(self) -> Traits:
        """Also refuses an unknown name, or a size that the model cannot take."""
        patch, width = USUAL.get(self.name, (0, 0))
        if patch and not self.image_size % patch:
            return Traits((self.image_size // patch) ** 2 + 1, width)
        file = user_cache() / f"traits-{digest([self.name, self.image_size, version('timm')])}.json"
        with suppress(UserError):
            return Traits(*read_json(file)["traits"])
        from startover.backbone.architecture import probe

        found = probe(self.name, self.image_size)
        with suppress(UserError):
            write_json(file, {"traits": found})
        return found


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "startover")
