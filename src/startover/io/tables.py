"""Reading and writing the parquet tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from startover.errors import UserError
from startover.io.files import FORMAT_KEY, FORMAT_VERSION, atomic, reading


def write_table(path: Path, table: pd.DataFrame) -> None:
    _write(path, pa.Table.from_pandas(table, preserve_index=False))


def read_table(path: Path) -> pd.DataFrame:
    with reading(path):
        return pd.read_parquet(path)


def write_features(
    path: Path, /, ids: Sequence[str], features: np.ndarray, **more: pd.Series
) -> None:
    column = pa.FixedSizeListArray.from_arrays(features.reshape(-1), features.shape[1])
    texts = {name: pa.array(cells, pa.string()) for name, cells in more.items()}
    _write(path, pa.table({"id": pa.array(ids, pa.string()), "feature": column} | texts))


def write_embeddings(path: Path, rows: pd.DataFrame, features: np.ndarray) -> None:
    """As the layout `embeddings` reads them. Only a label that was given counts."""
    label = rows["label"].where(rows["split"] == "labelled")
    write_features(path, rows["id"].tolist(), features, label=label, **rows.filter(["path", "box"]))


def read_features(path: Path, ids: Sequence[str]) -> np.ndarray:
    """The (len(ids), D) features of these images, in this order."""
    with reading(path):
        table = pq.read_table(path)
    column = table["feature"].combine_chunks()
    features = column.flatten().to_numpy().reshape(-1, column.type.list_size)
    if not np.isfinite(features).all():
        raise UserError(f"{path} holds features that are not finite. Delete it and run again.")
    row = {name: index for index, name in enumerate(table["id"].to_pylist())}
    return features[[row[name] for name in ids]]


def stack_features(path: Path, files: Sequence[Path], seeds: Sequence[int]) -> None:
    """These tables of features below each other, with a first column for their seeds."""
    tables = (pq.read_table(file).replace_schema_metadata() for file in files)
    pairs = zip(tables, seeds, strict=True)
    _write(path, pa.concat_tables(t.add_column(0, "seed", [[s] * len(t)]) for t, s in pairs))


def _write(path: Path, table: pa.Table) -> None:
    metadata = {**(table.schema.metadata or {}), FORMAT_KEY: str(FORMAT_VERSION)}
    with atomic(path) as temporary:
        # Features neither repeat nor shrink, and trying takes most of the time.
        plain = (
            {"use_dictionary": False, "compression": "none"}
            if "feature" in table.schema.names
            else {}
        )
        pq.write_table(table.replace_schema_metadata(metadata), temporary, **plain)


def stack_tables(paths: Sequence[Path], column: str, values: Sequence[int]) -> pd.DataFrame:
    """These tables below each other, with a first column that tells them apart."""
    stacked = pd.concat(map(read_table, paths), keys=values, names=[column])
    return stacked.reset_index(column).reset_index(drop=True)


def guarded(table: pd.DataFrame) -> pd.DataFrame:
    """For spreadsheets, which would run text that begins like a formula. It gets a leading '."""
    texts = table.select_dtypes(["object", "str"]).astype("str")
    safe = {name: texts[name].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True) for name in texts}
    return table.assign(**safe)


def csv_bytes(table: pd.DataFrame) -> bytes:
    text = guarded(table).to_csv(index=False)
    # Excel garbles accents unless a byte-order mark tells it that this is UTF-8.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    with atomic(path) as temporary:
        temporary.write_bytes(csv_bytes(table))
