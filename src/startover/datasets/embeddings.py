"""A user's own features: a parquet file of id and feature, and perhaps label, truth and path."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from startover.datasets.classes import Choices, means_no_class, settle
from startover.datasets.entries import Entry, Listing
from startover.datasets.names import composed, resolve, without_fraction
from startover.datasets.parts import part_of, set_aside
from startover.errors import UserError
from startover.io.files import content_hash

MOST_WIDTH = 8192
FEATURE_NAMES = ("feature", "features", "embedding", "embeddings")


def holds_features(file: Path) -> bool:
    """Whether a file is such a table, and not one that lists images."""
    import pyarrow as pa  # here, because the workflow imports this module at every start
    import pyarrow.parquet as pq

    try:
        return any(name.strip().lower() in FEATURE_NAMES for name in pq.read_schema(file).names)
    except (OSError, pa.ArrowException):
        return False


def read_vectors(file: Path) -> tuple[Any, np.ndarray]:
    """The other columns as text, with an empty one for a null, and the (N, D) features."""
    import pandas as pd
    import pyarrow as pa

    try:
        table = pd.read_parquet(file, dtype_backend="pyarrow")
    except (OSError, ValueError, pa.ArrowException) as error:
        raise UserError(f"Cannot read {file} as a parquet file: {error}") from error
    table = table.reset_index(drop=not table.index.name or table.index.name in table)
    table = table.rename(columns=lambda name: str(name).strip().lower())
    found = [name for name in table if name in FEATURE_NAMES]
    if len(found) != 1 or not {"id", "path"} & set(table) or table.columns.has_duplicates:
        raise UserError(
            f"{file} must have the columns id and feature, but has: {', '.join(table)}."
        )
    if table.empty:
        raise UserError(f"{file} has no row.")
    cells = table.filter(["id", "path", "label", "truth", "split"]).astype("str").fillna("")
    cells = cells if "id" in cells else cells.assign(id=cells["path"])
    if (odd := cells["id"].duplicated() | (cells["id"] == "")).any():
        advice = " Keep one seed's rows." * ("seed" in table)
        raise UserError(f"{file}: the id '{cells['id'][odd].iloc[0]}' is empty or repeats.{advice}")
    return cells, _matrix(file, pa.chunked_array(pa.array(table[found[0]])), cells["id"])


def _matrix(file: Path, column: Any, ids: Any) -> np.ndarray:
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        widths = pc.list_value_length(column).fill_null(0).to_numpy()
        values = pc.list_flatten(column).cast(pa.float32(), safe=False).to_numpy()
    except pa.ArrowException as error:
        raise UserError(
            f"{file}: a feature must be a list of numbers, not {column.type}."
        ) from error
    width = int(np.median(widths))
    if not 0 < width <= MOST_WIDTH:
        raise UserError(f"{file}: a feature must have 1 to {MOST_WIDTH} numbers, not {width}.")
    if (widths != width).any():
        row = (widths != width).argmax()
        raise UserError(
            f"{file}: the feature of '{ids[row]}' has {widths[row]} numbers, not {width}."
        )
    features = values.reshape(-1, width)
    if not (usable := np.isfinite(features).all(axis=1) & features.any(axis=1)).all():
        raise UserError(
            f"{file}: the feature of '{ids[usable.argmin()]}' is all zero, or is not finite."
        )
    return features


def image_paths(file: Path, cells: Any) -> list[str]:
    """The file that each row's path, or else its id, names. Empty where there is none."""
    paths = (typed and resolve(file.parent, typed) for typed in cells.get("path", cells["id"]))
    return [path if os.path.isfile(path) else "" for path in paths]


def vector_hashes(features: Iterable[np.ndarray]) -> list[str]:
    return [content_hash(row.tobytes()) for row in features]


def read(file: Path, choices: Choices) -> tuple[Listing, dict[str, str]]:
    """The rows, and a hash of each id's feature."""
    cells, features = read_vectors(file)
    labels, truths = (
        [without_fraction(composed(name.strip())) for name in cells.get(key, [""] * len(cells))]
        for key in ("label", "truth")
    )
    classes, notes = settle(labels, choices, file)
    entries, paths = [], image_paths(file, cells)
    for id_, path, label, truth in zip(cells["id"], paths, labels, truths, strict=True):
        known = classes[label]
        hidden = None if known or not truth or means_no_class(truth, choices) else truth
        entries.append(Entry(id_, path, "labelled" if known else "unlabelled", known, hidden))
    hashes = dict(zip(cells["id"], vector_hashes(features), strict=True))
    splits = cells["split"] if "split" in cells else [""] * len(cells)
    parts = {split: part_of(split, str(file)) for split in set(splits)}
    listing = Listing(entries, file.parent, None, notes=tuple(notes))
    return set_aside(listing, [parts[split] for split in splits], file), hashes
