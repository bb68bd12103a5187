"""Checking the settings. Their defaults stand in config.yaml alone."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from startover.datasets.benchmarks.catalogue import BENCHMARKS
from startover.errors import UserError, listed, suggest
from startover.home import HOME

Count = Annotated[int, Field(ge=1, le=100_000, description="a whole number from 1 to 100,000")]
DatasetName = Annotated[str, Field(pattern=r"^[^\W_][\w.-]*$")]
Share = Annotated[float, Field(ge=0, le=1)]
Views = Annotated[int, Field(ge=1, le=1024)] | Literal["live"]
LAYOUTS = ("table", "folders", "digits", *BENCHMARKS)
PAPER_SETTINGS = {"block_lr", "gamma", "rounds", "strategy", "round_loss"}  # not `discover`'s
PAPER_SETTINGS |= {"baseline_epochs", "round_epochs", "retrain_epochs"}
WORDS = {
    "auto",
    "live",
    "cpu",
    "cuda",
    "neighbours",
    "unconstrained",
    "random",
    "both",
    "supcon",
    "ce",
    *("discover", "simgcd", "simgcd_all", "simgcd_sel"),
    *LAYOUTS,
}


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: Any) -> Any:
        """Keywords in any letter case; `--config` delivers null as text."""
        if isinstance(value, bool) and info.field_name != "flip":
            raise ValueError("would pass for 0 or 1")
        if isinstance(value, str) and value.lower() in {"", "null", "none"}:
            return None
        if isinstance(value, str) and info.field_name not in {
            "path",
            "bank_dir",
            "unlabelled",
            "corrections",
        }:
            return value.lower() if value.lower() in WORDS else value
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
    path: str | None = Field(default=None, description="the dataset's folder or CSV file")
    classes: Annotated[int, Field(ge=2)] | Literal["auto"] | None = Field(
        default=None, description="the number of classes, old plus new, or auto"
    )
    flip: bool | None = Field(default=None, description="true or false")
    views: Views | None = Field(default=None, description="a whole number from 1 to 1024, or live")
    unlabelled: str | None = Field(default=None, description="the name of a subfolder")
    hide: Annotated[float, Field(ge=0, lt=1)] | None = Field(
        default=None, description="the share of classes to treat as new, from 0 to below 1"
    )
    split_seed: int | None = Field(default=None, ge=0, description="a whole number of at least 0")
    corrections: str | None = Field(default=None, description="a CSV file of paths and labels")
    baselines: dict[DatasetName, str] = Field(
        {}, description="names made of letters, digits, _ . and -, each with a CSV or parquet file"
    )


class Settings(_Section):
    backbone: str = Field(pattern=r"^\w[\w.-]*$", description="the name of a timm model")
    image_size: int = Field(ge=16, le=2048, description="a number of pixels from 16 to 2048")
    views: Views = Field(description="a whole number from 1 to 1024, or live")
    window_gb: Annotated[float, Field(gt=0)] | Literal["auto"] = Field(
        description="a number of gigabytes above 0, or auto"
    )
    block_lr: float = Field(ge=0, description="a number of at least 0, such as 0.1")
    bank_dir: str | None = Field(description="a folder, or null")
    device: Literal["auto", "cpu", "cuda"] = Field(description="auto, cpu or cuda")
    max_job_minutes: int = Field(ge=10, description="a whole number of at least 10")
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(
        min_length=1, max_length=100, description="a list of up to 100 different whole numbers >= 0"
    )
    method: Literal["discover", "simgcd", "simgcd_all", "simgcd_sel"] = Field(
        description="discover, simgcd, simgcd_all or simgcd_sel"
    )
    discover_rounds: int = Field(ge=0, le=20, description="a whole number from 0 to 20")
    gamma: Share | Literal["auto"] = Field(description="a number from 0 to 1, or auto")
    baseline_epochs: Count
    rounds: int = Field(ge=1, le=20, description="a whole number from 1 to 20")
    round_epochs: Count
    retrain_epochs: Count
    strategy: Literal["neighbours", "unconstrained", "random"] = Field(
        description="neighbours, unconstrained or random"
    )
    round_loss: Literal["both", "supcon", "ce"] = Field(description="both, supcon or ce")
    paper_datasets: Annotated[list[str], Field(min_length=1)] | Literal["auto"] = Field(
        description="a list of datasets, or auto"
    )
    sweep_neighbours: (
        Annotated[list[Count], Field(min_length=1, max_length=50)] | Literal["auto"]
    ) = Field(description="a list of up to 50 whole numbers from 1, or auto")
    sweep_gamma: list[Share | Literal["auto"]] = Field(
        min_length=1, max_length=50, description="a list of up to 50 numbers from 0 to 1"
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


def defaults() -> dict[str, Any]:
    return yaml.safe_load((HOME / "config.yaml").read_text(encoding="utf-8"))


def _over(base: Any, changes: Any) -> Any:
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
    expected = section.model_fields[key].description
    if problem["type"] == "missing":
        return f"{prefix}{key} is missing. It must be {expected}."
    value = problem["input"] if key in sections else config[key]
    return f"{prefix}{key} must be {expected}, not {value!r}."
