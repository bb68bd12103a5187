"""What a run's folder shows: the model's last result, with later corrections laid over it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from startover.cli.folder import CORRECTIONS, PREDICTIONS, RunFolder
from startover.clustering.doubt import doubtful
from startover.datasets import corrections
from startover.datasets.corrections import Row
from startover.datasets.entries import Entry
from startover.datasets.names import Finder
from startover.errors import UserError
from startover.io.files import duplicate, read_json, write_json
from startover.io.tables import read_table, write_csv, write_table
from startover.runs.paths import cluster_memory

SHOWN = ["id", "path", "cluster", "label", "confidence", "split", "doubtful", "source"]


@dataclass(frozen=True)
class Result:
    folder: Path

    @property
    def _dataset(self) -> Path:
        return self.folder / "results" / RunFolder(self.folder).dataset()[0]

    @property
    def _memory(self) -> Path:
        return self.folder / cluster_memory(self._dataset.name)

    def exists(self) -> bool:
        return (self.folder / "predictions.parquet").exists() and bool(
            RunFolder(self.folder).dataset()[1]
        )

    def last(self) -> pd.DataFrame:
        """The model's own table, with each image's `hash` and the label `given` by the dataset."""
        if not self.exists():
            raise UserError(
                f"{self.folder} holds no result. Name the folder that `startover run` wrote."
            )
        if not (self._dataset / "last.parquet").exists():
            self._take_over()
        return read_table(self._dataset / "last.parquet")

    def _take_over(self) -> None:
        """Version 0.3 kept neither the table nor the numbers apart from what it showed."""
        table = read_table(self.folder / "predictions.parquet")
        manifest = self._dataset / "manifest.parquet"
        hashes = read_table(manifest).set_index("id")["hash"] if manifest.exists() else {}
        table["hash"] = table["id"].map(hashes).fillna("")
        table["given"] = table["label"].where(table["split"] == "labelled")
        table.loc[list(self._deciding(table.assign(given=None), self.rows())), "given"] = None
        known = table.dropna(subset="label")
        images = zip(table["hash"], table["cluster"].tolist(), strict=True)
        classes = dict(zip(known["label"], known["cluster"].tolist(), strict=True))
        write_json(
            self._memory,
            {"images": dict(images), "classes": classes, "unused": int(table["cluster"].max()) + 1},
        )
        write_table(self._dataset / "last.parquet", table)

    def replace(self, result: Path, given: dict[str, str | None]) -> None:
        """Put a method's first seed at the top of the folder. `given` holds the labels by id."""
        table = read_table(result / "predictions.parquet")
        table = table[table["seed"] == table["seed"].min()].drop(columns="seed")
        table = table.merge(read_table(result.parent / "manifest.parquet")[["id", "split", "hash"]])
        table["cluster"] = np.array(read_json(result / "numbers.json")["numbers"])[table["cluster"]]
        unsure = doubtful(table[table["split"] == "unlabelled"])
        table["doubtful"] = unsure.reindex(table.index, fill_value=False)
        table["given"] = table["id"].map(given).astype("str")
        write_table(self._dataset / "last.parquet", table)
        write_csv(self.folder / "unreadable.csv", read_table(result.parent / "unreadable.parquet"))
        for name in "report.html", "model.safetensors":
            if (result / name).exists():
                duplicate(result / name, self.folder / name)
        self.show(table)

    def rows(self) -> list[Row]:
        file = self.folder / CORRECTIONS
        return [row for _, row in corrections.read(file)] if file.exists() else []

    def save_rows(self, rows: Sequence[Row]) -> None:
        write_csv(
            self.folder / CORRECTIONS,
            pd.DataFrame(rows, columns=None if rows else ["path", "label"]),
        )

    def finder(self, table: pd.DataFrame, start: Path) -> Finder:
        return Finder(_entries(table), start)

    def _deciding(self, table: pd.DataFrame, rows: Sequence[Row]) -> dict[int, Row]:
        file = self.folder.absolute() / CORRECTIONS
        return corrections.deciding(
            list(enumerate(rows)), _entries(table), list(table["hash"]), file
        )[0]

    def show(self, table: pd.DataFrame) -> pd.DataFrame:
        """Write the predictions: `table`, with the present corrections."""
        decided = self._deciding(table, self.rows())
        hiding = "hide" in RunFolder(self.folder).dataset()[1]
        labels = pd.Series(
            [e.label for e in corrections.correct(_entries(table), decided)], dtype="str"
        )
        labels = table["label"].where(table["split"] == "labelled") if hiding else labels
        sources = {
            p: "cluster" if corrections.by_cluster(row) else "single" for p, row in decided.items()
        }
        shown = table.assign(
            source=pd.Series(sources, dtype="str")
            .reindex(table.index)
            .fillna("given")
            .where(labels.notna())
        )
        # A confidence of 1 stood for a label, which may have been taken back since.
        shown.loc[(table["split"] == "labelled") & labels.isna(), "confidence"] = np.nan
        shown["split"] = np.where(labels.notna(), "labelled", "unlabelled")
        moved = labels.notna() & ((labels != table["label"]) | (table["split"] != "labelled"))
        numbers = self._numbers(table, labels[moved], shown["source"] == "cluster")
        # The doubtful members of a named cluster go with it, as predictions.
        named = labels[moved & (shown["source"] == "cluster")].groupby(table["cluster"]).last()
        labels = labels.fillna(table["cluster"].map(named).astype("str")).fillna(table["label"])
        shown["label"] = labels
        shown["cluster"] = labels.map(numbers).fillna(table["cluster"]).astype("int64")
        shown.loc[moved, ["confidence", "doubtful"]] = 1.0, False
        write_csv(self.folder / PREDICTIONS, shown[SHOWN].round(4))
        write_table(self.folder / "predictions.parquet", shown[SHOWN])
        return shown

    def _numbers(
        self, table: pd.DataFrame, fresh: pd.Series, by_cluster: pd.Series
    ) -> dict[str, int]:
        """Of each class. A new one has that of the cluster that it names, or else an unused one."""
        known, memory = table.dropna(subset="label"), read_json(self._memory)
        numbers = dict(zip(known["label"], known["cluster"].tolist(), strict=True))
        for label, clusters in table["cluster"][by_cluster].groupby(fresh):
            if clusters.mode()[0] not in numbers.values():
                numbers.setdefault(str(label), int(clusters.mode()[0]))
        for label in sorted(set(fresh) - numbers.keys()):
            if label not in memory["classes"]:
                memory["classes"][label], memory["unused"] = memory["unused"], memory["unused"] + 1
                write_json(self._memory, memory)
            numbers[label] = memory["classes"][label]
        return numbers


def _entries(table: pd.DataFrame) -> list[Entry]:
    given = table["given"].astype(object).where(table["given"].notna(), None)
    rows = zip(table["id"], table["path"], given, strict=True)
    return [
        Entry(id_, path, "labelled" if label else "unlabelled", label, None)
        for id_, path, label in rows
    ]
