"""Taking arrays and labels as users have them: from NumPy, torch, pandas or lists."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from startover.clustering.arrays import directions
from startover.datasets.embeddings import MOST_WIDTH


def as_array(values: Any) -> Any:
    """A tensor may be on a GPU, need a gradient, or have a type that NumPy lacks."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        return (values.float() if values.is_floating_point() else values).numpy()
    if isinstance(values, pd.Series) and len(values) and np.ndim(values.iloc[0]):
        return values.tolist()  # a table's column of vectors
    return values


def unit_features(features: Any, width: int | None = None) -> np.ndarray:
    try:
        array = np.asarray(as_array(features))
        array = array if array.dtype.kind == "f" else array.astype(np.float64, casting="unsafe")
    except (TypeError, ValueError) as error:
        raise ValueError(f"The features must be numbers, in rows of one length: {error}") from error
    if array.ndim != 2 or not array.size:
        raise ValueError(f"The features must have the shape (rows, numbers), not {array.shape}.")
    if array.shape[1] > MOST_WIDTH:
        raise ValueError(f"A feature may have {MOST_WIDTH} numbers, but has {array.shape[1]}.")
    if width and array.shape[1] != width:
        raise ValueError(f"The model takes features of {width} numbers, not {array.shape[1]}.")
    if not (finite := np.isfinite(array).all(axis=1)).all():
        raise ValueError(f"Row {finite.argmin()} of the features holds NaN or infinity.")
    return directions(array)


def one_for_each(values: Any, rows: int, name: str) -> pd.Series:
    array = np.asarray(as_array(values), dtype=object)
    if array.shape not in ((rows,), (rows, 1)):
        raise ValueError(
            f"The {name} must be one for each of {rows} rows, not of shape {array.shape}."
        )
    return pd.Series(array.ravel(), dtype=object)


def encode_labels(labels: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's place among them. -1, None, NaN and "" are no class."""
    given = one_for_each([None] * rows if labels is None else labels, rows, "labels")
    known = (given.notna() & ~given.isin([-1, "-1", "", "nan"])).to_numpy()
    try:
        classes = np.array(sorted(set(given[known])))
    except TypeError as error:
        raise ValueError("The labels must be all text or all numbers.") from error
    if classes.dtype.kind == "f" and (classes % 1 == 0).all():  # NaN made them floats
        classes = classes.astype(np.int64)
    codes = np.full(rows, -1)
    codes[known] = pd.Index(classes, dtype=object).get_indexer(given[known])
    return classes, codes


def whole_number(value: Any, name: str, least: int, most: int) -> int:
    value = as_array(value)
    value = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise ValueError(f"{name} must be a whole number from {least} to {most}, not {value!r}.")
    return int(value)
