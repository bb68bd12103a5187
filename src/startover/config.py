"""Checking the settings. Their defaults stand in config.yaml alone."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from startover.errors import UserError, listed, suggest

Count = Annotated[int, Field(ge=1, le=100_000, description="a whole number from 1 to 100,000")]
DatasetName = Annotated[str, Field(pattern=r"^[^\W_][\w.-]*$")]
WORDS = {"auto", "live", "cpu", "cuda", "cub", "table", "digits"}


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
        if isinstance(value, str) and info.field_name not in {"path", "bank_dir"}:
            return value.lower() if value.lower() in WORDS else value
        return value


class DatasetSettings(_Section):
    layout: Literal["cub", "digits", "table"] = Field(description="cub, digits or table")
    path: str | None = Field(None, description="the dataset's folder or CSV file")
    classes: Annotated[int, Field(ge=2)] | None = Field(
        None, description="the number of classes, old plus new"
    )
    neighbours: Count | None = Field(None, description="a whole number from 1 to 100,000")
    entropy_weight: float = Field(2.0, ge=0, description="a number of at least 0")
    flip: bool | None = Field(None, description="true or false")


class Settings(_Section):
    backbone: str = Field(pattern=r"^\w[\w.-]*$", description="the name of a timm model")
    image_size: int = Field(ge=16, le=2048, description="a number of pixels from 16 to 2048")
    views: Annotated[int, Field(ge=2, le=1024)] | Literal["live"] = Field(
        description="a whole number from 2 to 1024, or live"
    )
    block_lr: float = Field(ge=0, description="a number of at least 0, such as 0.1")
    bank_dir: str | None = Field(description="a folder, or null")
    device: Literal["auto", "cpu", "cuda"] = Field(description="auto, cpu or cuda")
    seeds: list[Annotated[int, Field(ge=0, lt=2**32)]] = Field(
        min_length=1, max_length=100, description="a list of up to 100 different whole numbers >= 0"
    )
    gamma: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] = Field(
        description="a number from 0 to 1, or auto"
    )
    baseline_epochs: Count
    rounds: int = Field(ge=1, le=20, description="a whole number from 1 to 20")
    round_epochs: Count
    retrain_epochs: Count
    datasets: dict[DatasetName, DatasetSettings] = Field(
        description="names made of letters, digits, _ . and -, each with a layout and a path"
    )

    @field_validator("seeds", mode="wrap")
    @classmethod
    def _different(cls, value: Any, validate: Any) -> list[int]:
        seeds = validate([value] if type(value) is int else value)
        if len(set(seeds)) < len(seeds):
            raise ValueError("a repeated seed would shrink the deviation")
        return sorted(seeds)


def check_settings(config: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate(config)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(config, problem) for problem in error.errors())
        raise UserError(f"Please change these settings:{listed(list(problems))}") from None


def _explain(config: Mapping[str, Any], problem: Mapping[str, Any]) -> str:
    place = problem["loc"]
    section: type[_Section] = Settings
    key, prefix = place[0], ""
    if key == "datasets" and len(place) > 2 and place[2] != "[key]":
        section, key, prefix = DatasetSettings, place[2], f"datasets.{place[1]}."
        config = {str(name): value for name, value in config["datasets"].items()}[str(place[1])]
    if key not in section.model_fields:
        return f"{prefix}{key} is not a setting. {suggest(str(key), list(section.model_fields))}"
    expected = section.model_fields[key].description
    if problem["type"] == "missing":
        return f"{prefix}{key} is missing. It must be {expected}."
    value = problem["input"] if key == "datasets" else config[key]
    return f"{prefix}{key} must be {expected}, not {value!r}."
