"""Gather the features that each seed's predictions come from."""

from pathlib import Path

from startover.io.tables import stack_features


def run(*, out: Path, features: list[Path], seeds: list[int]) -> None:
    by_seed = (
        features * len(seeds) if len(features) == 1 else features
    )  # pretrained ones are shared
    stack_features(out / "features.parquet", by_seed, seeds)
