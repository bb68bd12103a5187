"""What a run's folder shows: the model's last result, with later corrections laid over it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from startover.clustering.doubt import doubtful
from startover.curation.folder import CORRECTIONS, PREDICTIONS, RunFolder
from startover.datasets import corrections
from startover.datasets.corrections import Row
from startover.datasets.entries import Entry
from startover.datasets.manifest import FLAGS, with_flags
from startover.datasets.names import Finder
from startover.datasets.survey import EMBEDDINGS, Dataset
from startover.errors import UserError
from startover.io.files import digest, duplicate, read_json, write_json
from startover.io.tables import read_features, read_table, write_csv, write_table
from startover.runs.paths import CACHE, cluster_memory

SHOWN = ["id", "path", "cluster", "label", "confidence", "split", "doubtful", "source", *FLAGS]
REGROUPED = f"{CACHE}/regrouped.parquet"  # the review page's, which holds for some corrections
SOURCES = {"cluster": "cluster", "excluded": "excluded", "rename": "given"}  # by a row's own
NO_CLUSTER = -1  # of an excluded image


@dataclass(frozen=True)
class Result:
    folder: Path

    @cached_property
    def _dataset(self) -> Path:
        return self.folder / "results" / RunFolder(self.folder).dataset()[0]

    @property
    def _memory(self) -> Path:
        return self.folder / cluster_memory(self._dataset.name)

    @cached_property
    def embedded(self) -> bool:
        """Whether the run began with features, so that a row's hash is not its image's."""
        return RunFolder(self.folder).dataset()[1].get("layout") == EMBEDDINGS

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
        return with_flags(read_table(self._dataset / "last.parquet"))

    def generation(self) -> str:
        """Changes whenever a run replaces the last result."""
        return str((self._dataset / "last.parquet").stat().st_mtime_ns)

    def current(self) -> pd.DataFrame:
        """As `last`, but regrouped if the review page did that for corrections that still hold."""
        last, file = self.last(), self.folder / REGROUPED
        if file.exists():
            table = read_table(file)
            count, basis = table.attrs.get("basis", (0, ""))
            return table if basis == _basis(self.generation(), self.rows()[:count]) else last
        return last

    def keep_regrouped(self, table: pd.DataFrame, rows: Sequence[Row], generation: str) -> None:
        table = table.copy()
        table.attrs["basis"] = [len(rows), _basis(generation, rows)]
        write_table(self.folder / REGROUPED, table)

    def features(self, table: pd.DataFrame) -> np.ndarray:
        """Those that the last result comes from, for the rows of `table` that have a cluster."""
        file = self._dataset / "last-features.parquet"
        if not file.exists():
            raise UserError(f"{self.folder} keeps no features yet. Run `startover run` once more.")
        return read_features(file, table.loc[table["cluster"] != NO_CLUSTER, "id"].tolist())

    def unused_number(self) -> int:
        return read_json(self._memory)["unused"]

    def use_numbers_below(self, unused: int) -> None:
        if (memory := read_json(self._memory))["unused"] < unused:
            write_json(self._memory, memory | {"unused": unused})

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

    def replace(self, result: Path, given: Dataset) -> None:
        """Put a method's first seed at the top of the folder. `given` is without corrections."""
        table = read_table(result / "predictions.parquet")
        table = with_flags(table[table["seed"] == table["seed"].min()].drop(columns="seed"))
        table = table.merge(read_table(result.parent / "manifest.parquet")[["id", "split", "hash"]])
        table["cluster"] = np.array(read_json(result / "numbers.json")["numbers"])[table["cluster"]]
        table["doubtful"] = doubts(table)
        every = pd.DataFrame(given.entries).assign(hash=given.hashes)
        excluded = every.loc[~every["id"].isin(table["id"]), ["id", "path", "hash"]]
        if len(excluded):
            unjudged = {"cluster": NO_CLUSTER, "split": "unlabelled", "doubtful": False}
            table = pd.concat([table, with_flags(excluded.assign(**unjudged))], ignore_index=True)
        table["given"] = table["id"].map(every.set_index("id")["label"]).astype("str")
        duplicate(result / "embeddings.parquet", self._dataset / "last-features.parquet")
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

    def _deciding(
        self, table: pd.DataFrame, rows: Sequence[Row], entries: list[Entry] | None = None
    ) -> dict[int, Row]:
        file = self.folder.absolute() / CORRECTIONS
        return corrections.deciding(
            list(enumerate(rows)), entries or _entries(table), table["hash"].tolist(), file
        )[0]

    def show(self, table: pd.DataFrame) -> pd.DataFrame:
        """Write the predictions: `table`, with the present corrections."""
        shown = self.corrected(table, self.rows())
        write_csv(self.folder / PREDICTIONS, shown[SHOWN].round(4))
        write_table(self.folder / "predictions.parquet", shown[SHOWN])
        return shown

    def corrected(self, table: pd.DataFrame, rows: Sequence[Row]) -> pd.DataFrame:
        entries = _entries(table)
        decided, was_labelled = self._deciding(table, rows, entries), table["split"] == "labelled"
        labels = pd.Series([e.label for e in corrections.correct(entries, decided)], dtype="str")
        if "hide" in RunFolder(self.folder).dataset()[1]:
            labels = table["label"].where(was_labelled)
        kinds = pd.Series({p: corrections.kind(row) for p, row in decided.items()}, dtype="str")
        kinds, labelled = kinds.reindex(table.index), labels.notna()
        excluded = kinds == corrections.EXCLUDED
        source = kinds.map(lambda kind: SOURCES.get(kind, "single"), na_action="ignore")
        shown = table.assign(source=source.astype("str").fillna("given").where(labelled | excluded))
        # A confidence of 1 stood for a label, which may have been taken back since.
        shown.loc[was_labelled & ~labelled, "confidence"] = np.nan
        shown["split"] = np.select([excluded, labelled], ["excluded", "labelled"], "unlabelled")
        table = table.assign(label=table["label"].replace(renamings(table, labels)))
        moved = labelled & ((labels != table["label"]) | ~was_labelled)
        numbers = self._numbers(table, labels[moved], shown["source"] == "cluster")
        # The doubtful members of a named cluster go with it, as predictions.
        named = labels[moved & (shown["source"] == "cluster")].groupby(table["cluster"]).last()
        predicted = table["cluster"].map(named).astype("str").fillna(table["label"])
        shown["label"] = labels.fillna(predicted.where(~(table["outlier"] | excluded)))
        clusters = shown["label"].map(numbers).fillna(table["cluster"])
        shown["cluster"] = clusters.mask(excluded, NO_CLUSTER).astype("int64")
        shown.loc[moved, ["confidence", "doubtful"]] = 1.0, False
        shown["outlier"] &= ~(labelled | excluded)
        shown["suspect"] &= labelled & ~moved & (shown["source"] != "single")
        return shown

    def _numbers(
        self, table: pd.DataFrame, fresh: pd.Series, by_cluster: pd.Series
    ) -> dict[str, int]:
        """Of each class. A new one has that of the cluster that it names, or else an unused one."""
        known, memory = table.dropna(subset="label"), read_json(self._memory)
        known = known.value_counts(["label", "cluster"], ascending=True).reset_index()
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


def _basis(generation: str, rows: Sequence[Row]) -> str:
    return digest([generation, [(row["path"], row["label"]) for row in rows]])


def doubts(table: pd.DataFrame) -> pd.Series:
    unsure = doubtful(table[(table["split"] == "unlabelled") & ~table["outlier"]])
    return unsure.reindex(table.index, fill_value=False)


def renamings(table: pd.DataFrame, labels: pd.Series) -> dict[str, str]:
    """The classes of `table` whose labelled images now all have one other name."""
    pairs = pd.DataFrame({"old": table["label"], "new": labels})[table["split"] == "labelled"]
    pairs = pairs.dropna().drop_duplicates().drop_duplicates("old", keep=False)
    return {old: new for old, new in pairs.itertuples(index=False) if old != new}


def _entries(table: pd.DataFrame) -> list[Entry]:
    given = table["given"].astype(object).where(table["given"].notna(), None)
    rows = zip(table["id"].tolist(), table["path"].tolist(), given.tolist(), strict=True)
    return [
        Entry(id_, path, "labelled" if label else "unlabelled", label, None)
        for id_, path, label in rows
    ]
