"""Every setting: its range, default and meaning. `make config` writes config.yaml from it."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, get_args

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from startover.datasets.benchmarks.catalogue import BENCHMARKS
from startover.errors import UserError, listed, suggest
from startover.runs.installation import WORKFLOW_ROOT
from startover.tuning import PAPER, Tuning

Count = Annotated[int, Field(ge=1, le=100_000, description="a whole number from 1 to 100,000")]
DatasetName = Annotated[str, Field(pattern=r"^[^\W_][\w.-]*$")]
Share = Annotated[float, Field(ge=0, le=1)]
Temperature = Annotated[float, Field(ge=0.001, description="a number of at least 0.001")]
Weight = Annotated[float, Field(ge=0, description="a number of at least 0")]
Views = Annotated[int, Field(ge=1, le=1024)] | Literal["live"]
LAYOUTS = ("table", "folders", "boxes", "embeddings", "digits", *BENCHMARKS)
PAPER_SETTINGS = {"block_lr", "gamma", "rounds", "strategy", "round_loss"}  # not `discover`'s
PAPER_SETTINGS |= {"precision", "baseline_epochs", "round_epochs", "retrain_epochs"}
PAPER_SETTINGS |= set(Tuning._fields)
# Every other setting is an axis. These say how to run, what to show, and what the data is.
NOT_DECISIVE = {
    "bank_dir",
    "device",
    "max_job_minutes",
    "method",
    "benchmarks",
    "datasets",
    "compare",
}
NOT_DECISIVE |= {"paper_datasets", "sweep_neighbours", "sweep_gamma"}
NOT_DECISIVE |= {"layout", "path", "unlabelled", "literal", "columns", "corrections", "baselines"}


def setting(default: Any, meaning: str, allowed: str | None = None, **limits: Any) -> Any:
    """`meaning` is the comment in config.yaml, and `allowed` completes "NAME must be ..."."""
    limits.update({"description": allowed} if allowed else {})
    return Field(default, title=meaning, **limits)


def _keywords(annotation: Any) -> list[Any]:
    return [word for part in get_args(annotation) for word in _keywords(part)] or [annotation]


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        coerce_numbers_to_str=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: Any) -> Any:
        """Keywords in any letter case; `--config` delivers null as text."""
        field = cls.model_fields[info.field_name]
        if isinstance(value, bool) and bool not in _keywords(field.annotation):
            raise ValueError("would pass for 0 or 1")
        if isinstance(value, str) and value.lower() in {"", "null", "none"}:
            return None
        words = LAYOUTS if info.field_name == "layout" else _keywords(field.annotation)
        if isinstance(value, str) and value.lower() in words:
            return value.lower()
        return value


class _Recipe(_Section):
    """What a dataset may set, and otherwise takes from the benchmark whose layout it has."""

    neighbours: Count | None = Field(default=None, description="a whole number from 1 to 100,000")
    entropy_weight: float | None = Field(default=None, ge=0, description="a number of at least 0")
    processes: int | None = Field(
        default=None, ge=1, le=64, description="a whole number from 1 to 64"
    )


class BenchmarkSettings(_Recipe):
    url: str | None = Field(default=None, description="the address of the benchmark's archive")
    md5: str | None = Field(default=None, description="that archive's MD5 sum")


class DatasetSettings(_Recipe):
    layout: str = Field(
        pattern=f"^({'|'.join(LAYOUTS)})$", description=f"one of {', '.join(LAYOUTS)}"
    )
    path: str | None = Field(default=None, description="the dataset's folder or file")
    classes: Annotated[int, Field(ge=1)] | Literal["auto", "known"] | None = Field(
        default=None, description="the number of classes, old plus new; auto; or known"
    )
    flip: bool | None = Field(default=None, description="true or false")
    views: Views | None = Field(default=None, description="a whole number from 1 to 1024, or live")
    unlabelled: list[str] | None = Field(default=None, description="names of folders or labels")
    literal: list[str] | None = Field(default=None, description="names of classes")
    columns: Annotated[list[str], Field(min_length=2, max_length=2)] | None = Field(
        default=None, description="two names of columns, such as [file, species]"
    )
    hide: Annotated[float, Field(ge=0, lt=1)] | None = Field(
        default=None, description="the share of classes to treat as new, from 0 to below 1"
    )
    long_tail: Annotated[float, Field(ge=1)] | None = Field(
        default=None, description="the ratio of the largest class to the smallest, at least 1"
    )
    split_seed: int | None = Field(default=None, ge=0, description="a whole number of at least 0")
    corrections: str | None = Field(default=None, description="a CSV file of paths and labels")
    baselines: dict[DatasetName, str] = Field(
        {}, description="names made of letters, digits, _ . and -, each with a CSV or parquet file"
    )

    @field_validator("unlabelled", "literal", mode="wrap")
    @classmethod
    def _names(cls, value: Any, validate: Any) -> Any:
        """One name stands for a list of one, even if it is `None`."""
        return validate(value if value in (None, "") or isinstance(value, list) else [value])


class Settings(_Section):
    backbone: str = setting(
        "vit_base_patch16_224.dino",
        "any timm model, or hf-hub:OWNER/NAME",
        "the name of a timm model, or hf-hub:OWNER/NAME",
        pattern=r"^(\w[\w.-]*|hf[-_]hub:[\w.-]+/[\w.-]+(@[\w.-]+)?)$",
    )
    weights: str | None = setting(
        None, "a safetensors file, in place of the published weights", "a file, or null"
    )
    int8: bool | Literal["auto"] = setting(
        False,
        "whether a CPU runs the frozen blocks in 8 bits, which is quicker",
        "true, false or auto",
    )
    image_size: int = setting(
        224,
        "pixels; a multiple of the backbone's patch size",
        "a number of pixels from 16 to 2048",
        ge=16,
        le=2048,
    )
    framing: Literal["auto", "whole", "centre"] = setting(
        "auto",
        "whole images, or the published centre crops; auto: whole for your own",
        "auto, whole or centre",
    )
    views: Views = setting(
        8,
        "stored crops of each image, the first included; or live",
        "a whole number from 1 to 1024, or live",
    )
    bank_dir: str | None = setting(
        None, "where the crops are stored; null means results/_banks", "a folder, or null"
    )
    window_gb: Annotated[float, Field(gt=0)] | Literal["auto"] = setting(
        "auto",
        "of crops that a training holds at a time; auto: 10 on a GPU, 2 on a CPU",
        "a number of gigabytes above 0, or auto",
    )
    device: Literal["auto", "cpu", "cuda"] = setting(
        "auto", "auto, cpu or cuda", "auto, cpu or cuda"
    )
    precision: Literal["float32", "bfloat16"] = setting(
        "float32",
        "of the paper's trainings; bfloat16 is quicker where the device has it",
        "float32 or bfloat16",
    )
    max_job_minutes: int = setting(
        720, "the most time that a job asks a cluster for", "a whole number of at least 10", ge=10
    )
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = setting(
        [0, 1, 2],
        "one whole run of the method each",
        "a list of up to 100 different whole numbers >= 0",
        min_length=1,
        max_length=100,
    )
    method: Literal["discover", "simgcd", "simgcd_all", "simgcd_sel"] = setting(
        "discover",
        "what `startover run` runs; a Snakemake target names its own",
        "discover, simgcd, simgcd_all or simgcd_sel",
    )
    discover_rounds: int = setting(
        2,
        "how often `discover` starts over; 0 trains nothing",
        "a whole number from 0 to 20",
        ge=0,
        le=20,
    )
    gamma: Share | Literal["auto"] = setting(
        "auto",
        "the quantile that sets the selection's size: 0 to 1, or auto",
        "a number from 0 to 1, or auto",
    )
    block_lr: float = setting(
        0.1,
        "the last block's learning rate; 0.003 to 0.01 for ViT-S",
        "a number of at least 0, such as 0.1",
        ge=0,
    )
    baseline_epochs: Count = setting(200, "of the first training")
    rounds: int = setting(
        6,
        "of scoring, selecting and training the selector",
        "a whole number from 1 to 20",
        ge=1,
        le=20,
    )
    round_epochs: Count = setting(20, "of the selector, in each round")
    retrain_epochs: Count = setting(100, "of the training that starts over")
    strategy: Literal["neighbours", "unconstrained", "random"] = setting(
        "neighbours",
        "or, as in the paper's Table 3, unconstrained or random",
        "neighbours, unconstrained or random",
    )
    round_loss: Literal["both", "supcon", "ce"] = setting(
        "both", "or, as in its Table 5, supcon or ce alone", "both, supcon or ce"
    )
    batch_size: int = setting(
        PAPER.batch_size, "images in a step", "a whole number from 2 to 8192", ge=2, le=8192
    )
    head_lr: Weight = setting(PAPER.head_lr, "the heads' learning rate")
    supervised_weight: Share = setting(
        PAPER.supervised_weight, "the supervised terms' share of a baseline's loss", "from 0 to 1"
    )
    ce_weight: Weight = setting(PAPER.ce_weight, "the paper's lambda, in a round's loss")
    supcon_temperature: Temperature = setting(PAPER.supcon_temperature, "of SupCon")
    contrastive_temperature: Temperature = setting(
        PAPER.contrastive_temperature, "of the self-supervised contrastive term"
    )
    student_temperature: Temperature = setting(PAPER.student_temperature, "of the classifier")
    teacher_start_temperature: Temperature = setting(
        PAPER.teacher_start_temperature, "of SimGCD's teacher, at first"
    )
    teacher_temperature: Temperature = setting(PAPER.teacher_temperature, "and from epoch 30 on")
    paper_datasets: Annotated[list[str], Field(min_length=1)] | Literal["auto"] = setting(
        "auto",
        "those in the tables; auto: the ones that you added, or else the paper's",
        "a list of datasets, or auto",
    )
    sweep_neighbours: (
        Annotated[list[Count], Field(min_length=1, max_length=50)] | Literal["auto"]
    ) = setting(
        "auto",
        "the K of table4; auto: the paper's, or a third to twice the dataset's K",
        "a list of up to 50 whole numbers from 1, or auto",
    )
    sweep_gamma: list[Share | Literal["auto"]] = setting(
        [0, 0.25, 0.5, 0.75, 1],
        "the rows of the target `gammas`",
        "a list of up to 50 numbers from 0 to 1",
        min_length=1,
        max_length=50,
    )
    compare: dict[str, Any] = setting(
        {},
        "the grid of the target `compare`: datasets, methods, and any settings",
        "datasets, methods and settings, each with a list of values",
    )
    benchmarks: dict[Literal[*BENCHMARKS], BenchmarkSettings] = Field(  # type: ignore[valid-type]
        description="benchmarks' layouts, each with its settings"
    )
    datasets: dict[DatasetName, DatasetSettings] = Field(
        description="names made of letters, digits, _ . and -, each with a layout and a path"
    )

    @field_validator("paper_datasets", "sweep_neighbours", "sweep_gamma", mode="before")
    @classmethod
    def _several(cls, value: Any, info: Any) -> Any:
        """One value stands for a list of one, and `a,b` for a list of two."""
        if isinstance(value, str) and (value.lower() != "auto" or info.field_name == "sweep_gamma"):
            return [part.strip() for part in value.split(",")]
        return [value] if type(value) in (int, float) else value

    @field_validator("seeds", mode="wrap")
    @classmethod
    def _different(cls, value: Any, validate: Any) -> list[int]:
        seeds = validate([value] if type(value) is int else value)
        if len(set(seeds)) < len(seeds):
            raise ValueError("a repeated seed would shrink the deviation")
        return sorted(seeds)


@cache
def defaults() -> dict[str, Any]:
    return yaml.safe_load((WORKFLOW_ROOT / "config.yaml").read_text(encoding="utf-8"))


def _over(base: Any, changes: Any) -> Any:
    if isinstance(base, Mapping) and changes is None:  # a heading with nothing under it
        return base
    if not isinstance(base, Mapping) or not isinstance(changes, Mapping):
        return changes
    return {**base, **{key: _over(base.get(key), value) for key, value in changes.items()}}


def lower_keys(config: Mapping[Any, Any], base: Mapping[str, Any] | None = None) -> dict[Any, Any]:
    """Settings' names in lower case; those of datasets and baselines stay as typed.

    Snakemake puts a user's `Gamma` beside the default `gamma`. What differs from `base` wins.
    """
    result: dict[Any, Any] = {}
    for key in sorted(config, key=lambda key: config[key] != (base or {}).get(key)):
        name, value = str(key).strip().lower(), config[key]
        if name in ("datasets", "benchmarks") and isinstance(value, Mapping):
            value = {k: lower_keys(v) if isinstance(v, Mapping) else v for k, v in value.items()}
        result[name] = _over(result.get(name), value)
    return result


def check_settings(changes: Mapping[str, Any]) -> Settings:
    """The defaults with these changes. Snakemake leaves the defaults out for a `module`."""
    base = defaults()
    config = _over(base, lower_keys(changes, base))
    try:
        return Settings.model_validate(config)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(config, problem) for problem in error.errors())
        raise UserError(f"Please change these settings:{listed(list(problems))}") from None


def _explain(config: Mapping[str, Any], problem: Mapping[str, Any]) -> str:
    place = problem["loc"]
    section: type[_Section] = Settings
    key, prefix = place[0], ""
    sections: dict[str, type[_Section]] = {
        "datasets": DatasetSettings,
        "benchmarks": BenchmarkSettings,
    }
    if key in sections and len(place) > 2 and place[2] != "[key]":
        config = {str(name): value for name, value in config[key].items()}[str(place[1])]
        section, key, prefix = sections[key], place[2], f"{key}.{place[1]}."
    if key not in section.model_fields:
        return f"{prefix}{key} is not a setting. {suggest(str(key), list(section.model_fields))}"
    expected = section.model_fields[key].description or f"otherwise ({problem['msg']})"
    if problem["type"] == "missing":
        return f"{prefix}{key} is missing. It must be {expected}."
    value = problem["input"] if key in sections else config[key]
    return f"{prefix}{key} must be {expected}, not {value!r}."
