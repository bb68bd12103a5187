"""The settings that decide results, called axes, and which of them decide which file."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from startover.io.files import digest
from startover.runs.settings import NOT_DECISIVE, DatasetSettings, Settings
from startover.tuning import USED

DATA = ("hide", "long_tail", "split_seed")
CROPS = ("backbone", "weights", "image_size", "int8", "framing", "flip")
VIEWS = (*DATA, *CROPS, "views")
TRAINING = (*VIEWS, "window_gb", "block_lr", "processes", "precision")
ROUNDS = (
    *TRAINING,
    "classes",
    "neighbours",
    "gamma",
    "round_epochs",
    "round_loss",
    *USED["selector"],
)
CHOICE = ("rounds", "strategy", "from_round")
TRAINED = ("block.safetensors", "losses.parquet", "features.parquet", "model.safetensors")
CHOSEN = ("selected.parquet", "selections.parquet", "rounds.parquet")

# What a stored path means by leaving an axis out. Users' settings never change it.
_FIELDS = {**DatasetSettings.model_fields, **Settings.model_fields}
UNSTATED: dict[str, Any] = dict.fromkeys(("gamma", *DATA, *CROPS))
UNSTATED |= {name: field.default for name, field in _FIELDS.items() if name not in NOT_DECISIVE}
UNSTATED |= {
    "flip": True,
    "framing": "centre",
    "entropy_weight": 1.0,
    "processes": 1,
    "split_seed": 0,
    "from_round": None,
}
AXES = tuple(UNSTATED)
SEGMENT = rf"(?:{'|'.join(AXES)})-[^/]+"  # a part of a path, such as gamma-0.5
LONGEST_VALUE = 100


def spelt(value: Any) -> str:
    """A value as a segment has it. A + stands for a slash, and joins the items of a list."""
    if isinstance(value, list):
        text = "+".join(map(spelt, value))
    elif isinstance(value, str):
        text = re.sub(r"[^\w.@-]", "+", value)
    else:
        text = "none" if value is None else str(value).lower().removesuffix(".0")
    return text if len(text) <= LONGEST_VALUE else digest(text)


def meant(name: str, text: str) -> Any:
    """The value of a segment, as the settings would take it typed."""
    if name == "seeds":
        return re.split("[+,]", text)
    if name in ("backbone", "weights"):
        return re.sub(r"^(hf[-_]hub)/", r"\1:", text.replace("+", "/"))
    return text


def baseline_of(method: str, own: Collection[str] = ()) -> str:
    """`own` names the user's baselines."""
    return method if method in own else re.sub("_(sel|all)$", "", method)


def deciding(plain: str, values: Mapping[str, Any], own: Collection[str]) -> list[str]:
    """The axes that decide a dataset's file, whose path without segments is `plain`.

    `values` holds every axis. A step is shared by all settings that agree on these.
    """
    head, *rest = plain.split("/")
    pretrained = VIEWS if values["views"] == "live" else (*DATA, *CROPS)
    counted = ("classes", *(VIEWS if values["classes"] == "auto" else ()))
    names: tuple[str, ...]
    if head in ("images.parquet", "test"):
        names = ()
    elif not rest:
        names = VIEWS if head.startswith("count") else DATA
    elif head == "bank":
        names = (*CROPS, "views") if rest[0].startswith("other") else CROPS
    elif head == "pretrained":
        searched = (*pretrained, *counted, "neighbours")
        names = {"averaged": VIEWS, "mixed": VIEWS, "search.json": searched}.get(
            rest[0], pretrained
        )
    elif rest[0] == "all-seeds":
        run = deciding(f"{head}/seed-0/predictions.parquet", values, own)
        names = (*run, *pretrained, "seeds")
    elif head in ("kmeans", "discover_first"):
        names = (*pretrained, *counted)
    elif head == "discover":
        names = (*VIEWS, "classes", *(("window_gb", "discover_rounds") * (rest[1] != "round-0")))
    elif baseline_of(head, own) in ("gcd", "simgcd", *own):
        names = _of_the_paper(head, rest[1], values, own)
    else:  # a method that was added
        names = tuple(name for name in AXES if name != "seeds")
    return [name for name in AXES if name in names]


def _of_the_paper(method: str, file: str, values: Mapping[str, Any], own: Collection[str]) -> Any:
    """`file` is a name in a seed's folder."""
    baseline = baseline_of(method, own)
    names: tuple[str, ...] = DATA
    if baseline not in own:
        names = (*TRAINING, "baseline_epochs", *USED[baseline])
        names += ("classes", "entropy_weight") * (baseline == "simgcd")
        names += ("classes",) * (method != baseline or file not in TRAINED)
    if method == baseline:
        return names
    if method.endswith("_sel"):
        # The strategy `random` takes its numbers from the rounds of `neighbours`.
        names += ROUNDS + ("strategy",) * (values["strategy"] == "unconstrained")
        names += CHOICE * (not file.startswith("round-"))
    return names + ("retrain_epochs",) * (file not in CHOSEN and not file.startswith("round-"))
