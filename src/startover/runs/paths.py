"""The folders under results/, and the segments of a path that stand for a changed setting."""

import os
from collections.abc import Callable, Collection, Mapping
from typing import Any

RESULTS = "results"
BACKBONES, BANKS, PAPER = (f"{RESULTS}/{name}" for name in ("_backbones", "_banks", "_paper"))
CACHE = ".snakemake/startover"  # of the images' hashes; losing it costs only time
PIXELS = f"{CACHE}/pixels"  # large photos reduced, and thumbnails

# The settings that a path may change, as in simgcd_sel/gamma-0.5/neighbours-10, in this order.
OF_BASELINE = ("classes", "baseline_epochs")
OF_ROUNDS = (*OF_BASELINE, "neighbours", "round_loss")
SWEPT = ("gamma", *OF_ROUNDS, "strategy", "from_round")
SEGMENT = rf"/(?:{'|'.join(SWEPT)})-[\w.+-]+"
ALL_SEEDS = "/all-seeds"  # holds a result whose path has no such segment


def absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def backbone_folder(backbone: str, image_size: int) -> str:
    return f"{BACKBONES}/{backbone}-{image_size}"


def cluster_memory(dataset: str) -> str:
    """Which number each cluster had. Only a folder of `startover run` has this file."""
    return f"{RESULTS}/{dataset}/cluster-numbers.json"


def changes_in(segments: str) -> dict[str, str]:
    """{"gamma": "0.5"} for /gamma-0.5."""
    pairs = (segment.partition("-") for segment in segments.split("/"))
    return {name: value for name, _, value in pairs if name in SWEPT}


def variants(
    changes: Mapping[str, Any], facts: Callable[..., Any], *, with_gamma: bool
) -> dict[str, str]:
    """The wildcards that stand for these changes. `facts(**changes)` gives the settings.

    Each holds only the settings that matter to its steps and differ from the configured ones,
    so that a sweep shares every step that it does not alter.
    """
    configured, varied = facts(), facts(**changes)
    differing = {
        name: getattr(varied, name)
        for name in (*OF_ROUNDS, "strategy")
        if name in changes and getattr(varied, name) != getattr(configured, name)
    }
    differing |= {"from_round": changes["from_round"]} if changes.get("from_round") else {}
    gamma = str(varied.gamma).removesuffix(".0")
    in_rounds = OF_ROUNDS + ("strategy",) * (varied.constrained != configured.constrained)

    def segments(names: Collection[str]) -> str:
        return "".join(f"/{name}-{value}" for name, value in differing.items() if name in names)

    variant = f"/gamma-{gamma}" * with_gamma + segments(SWEPT)
    found = {"gamma": gamma, "variant": variant, "result_variant": variant or ALL_SEEDS}
    return found | {"baseline_variant": segments(OF_BASELINE), "round_variant": segments(in_rounds)}
