"""A folder's copy of its last run's result, and the memory of which numbers its groups have had."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from startover.clustering.doubt import doubtful
from startover.curation.actions import counted
from startover.curation.folder import CORRECTIONS, RunFolder
from startover.curation.state import NO_CLUSTER, Last, State, state
from startover.datasets.correction_rows import actions_of, read_rows
from startover.datasets.corrections import Images, apply
from startover.datasets.entries import EMPTY, Entry
from startover.datasets.log import Action, in_force
from startover.datasets.manifest import with_flags
from startover.datasets.survey import EMBEDDINGS, Dataset
from startover.errors import UserError
from startover.io.boxes import box_column
from startover.io.files import duplicate, read_json, write_json
from startover.io.tables import read_features, read_table, write_csv, write_table
from startover.runs.paths import cluster_memory

MOVED, ADDED = "moved", "added"  # an image's `change` by the last run


@dataclass(frozen=True)
class Result:
    folder: Path

    @cached_property
    def _dataset(self) -> tuple[str, dict[str, Any]]:
        return RunFolder(self.folder).dataset()

    @property
    def file(self) -> Path:
        return self.folder / "results" / self._dataset[0] / "last.parquet"

    @property
    def _features(self) -> Path:
        return self.file.with_name("last-features.parquet")

    @property
    def embedded(self) -> bool:
        """Whether the run began with features, so that a row's hash is not its image's."""
        return self._dataset[1].get("layout") == EMBEDDINGS

    def exists(self) -> bool:
        found = self.file.exists() or (self.folder / "predictions.parquet").exists()
        return bool(self._dataset[1]) and found

    def last(self) -> Last:
        if not self.exists():
            raise UserError(
                f"{self.folder} holds no result. Name the folder that `startover run` wrote."
            )
        table = with_flags(read_table(self.file) if self.file.exists() else self._of_0_3())
        if "hide" in self._dataset[1]:
            table["given"] = table["label"].where(table["split"] == "labelled")
        # An earlier version's result says nothing of itself.
        unused = max(self.memory().get("unused", 0), int(table["cluster"].max()) + 1)
        return self._last(
            table, {"run": "", "revision": 0, "time": 0, "unused": unused} | table.attrs
        )

    def _last(self, table: pd.DataFrame, about: dict[Any, Any]) -> Last:
        table.attrs = {}
        table["change"] = table.get("change", pd.Series(index=table.index)).astype("str")
        given = table["given"].astype(object).where(table["given"].notna(), None).tolist()
        rows = zip(table["id"].tolist(), table["path"].tolist(), given, strict=True)
        entries = [Entry(id_, path, "unlabelled", label, None) for id_, path, label in rows]
        return Last(table, self._images(entries, table["hash"].tolist()), **about)

    def _images(self, entries: Sequence[Entry], hashes: Sequence[str]) -> Images:
        return Images(entries, hashes, self.folder.absolute(), embedded=self.embedded)

    def _of_0_3(self) -> pd.DataFrame:
        """That version kept no table but the one that it showed."""
        table = read_table(self.folder / "predictions.parquet")
        manifest, file = self.file.with_name("manifest.parquet"), self.folder / CORRECTIONS
        hashes = read_table(manifest).set_index("id")["hash"] if manifest.exists() else {}
        table = table.assign(hash=table["id"].map(hashes).fillna(""), given=None)
        images = self._last(table, {"run": "", "revision": 0, "time": 0, "unused": 0}).images
        said = apply(actions_of(read_rows(file), file) if file.exists() else [], images)
        own = (table["split"] == "labelled") & (said.sources == "")
        return table.assign(given=table["label"].where(own))

    def keep(self, last: Last) -> None:
        table = last.table.copy()
        table.attrs = {name: getattr(last, name) for name in Last._fields[2:]}
        write_table(self.file, table)

    def features(self, last: Last) -> np.ndarray:
        """Those that the result comes from. An image that had no part in it gets zeros."""
        if not self._features.exists():
            raise UserError(f"{self.folder} keeps no features yet. Run `startover run` once more.")
        judged = last.table["id"].isin(pd.read_parquet(self._features, columns=["id"])["id"])
        found = read_features(self._features, last.table.loc[judged, "id"].tolist())
        features = np.zeros((len(judged), found.shape[1]), np.float32)
        features[judged] = found
        return features

    @property
    def memory_file(self) -> Path:
        return self.folder / cluster_memory(self._dataset[0])

    def memory(self) -> dict[str, Any]:
        return read_json(self.memory_file) if self.memory_file.exists() else {}

    def remember(self, **changes: Any) -> None:
        write_json(self.memory_file, self.memory() | changes)

    def remember_groups(self, now: State) -> None:
        """For a run, whose clusters are to have the numbers that are shown now."""
        memory, clusters = self.memory(), now.table["cluster"].tolist()
        pairs = zip(now.last.images.identities, clusters, strict=True)
        images = memory.get("images", {}) | {image: n for image, n in pairs if n != NO_CLUSTER}
        classes = {group: now.numbers[group] for group in now.members}
        absent = {n: c for n, c in memory.get("classes", {}).items() if c not in classes.values()}
        unused = max(now.unused, memory.get("unused", 0))
        self.remember(images=images, classes=absent | classes, unused=unused)

    def replace(
        self,
        result: Path,
        given: Dataset,
        obeyed: Sequence[Action],
        before: State | None,
        classes: int | None = None,
    ) -> None:
        """Take a method's first seed. `given` is without corrections, and `obeyed` is the log as
        the run read it. What has changed is marked against the state `before`.
        """
        table = read_table(result / "predictions.parquet")
        table = with_flags(table[table["seed"] == table["seed"].min()].drop(columns="seed"))
        table = table.merge(read_table(result.parent / "manifest.parquet")[["id", "split", "hash"]])
        table["cluster"] = np.array(read_json(result / "numbers.json")["numbers"])[table["cluster"]]
        unsure = doubtful(table[(table["split"] == "unlabelled") & ~table["outlier"]])
        table["doubtful"] = unsure.reindex(table.index, fill_value=False)
        every = pd.DataFrame(given.entries).assign(hash=given.hashes)
        said = apply(in_force(obeyed).values(), self._images(given.entries, given.hashes))
        excluded = every.loc[said.excluded & ~every["id"].isin(table["id"]), ["id", "path", "hash"]]
        if len(excluded):
            unjudged = {"cluster": NO_CLUSTER, "split": "unlabelled", "doubtful": False}
            table = pd.concat([table, with_flags(excluded.assign(**unjudged))], ignore_index=True)
        table = table.assign(**box_column(table["hash"]))
        table["given"] = table["id"].map(every.set_index("id")["label"]).astype("str")
        about = {"run": f"{time.time_ns():x}", "revision": len(obeyed), "classes": classes}
        about |= {"time": obeyed[-1].time if obeyed else 0, "unused": self.memory()["unused"]}
        last = self._last(table, about)
        if before:
            table["change"] = _changes(before, state(last, before.log))
        duplicate(result / "embeddings.parquet", self._features)
        skipped = read_table(result.parent / "unreadable.parquet")
        write_csv(self.folder / "unreadable.csv", skipped[skipped["cause"] != EMPTY])
        if "box" in table:
            write_csv(self.folder / "empty.csv", skipped.loc[skipped["cause"] == EMPTY, ["path"]])
        for name in "report.html", "model.safetensors":
            if (result / name).exists():
                duplicate(result / name, self.folder / name)
        self.keep(last)


def _changes(before: State, after: State) -> pd.Series:
    def places(now: State) -> pd.Series:
        groups = now.table["group"].mask(now.table["outlier"], "\n")
        return groups.set_axis(now.last.images.identities)

    was, now = places(before), places(after)
    pairs = set(was.items())
    moved = np.array([pair not in pairs for pair in now.items()]) & (now != "")
    copies = now.index.value_counts().sub(was.index.value_counts(), fill_value=0)
    copied = (now.index.map(copies) > 0) & ~after.table["id"].isin(before.table["id"]).to_numpy()
    added = (copied | ~now.index.isin(was.index)) & (now != "").to_numpy()
    change = np.select([added, moved], [ADDED, MOVED], "")
    return pd.Series(change, after.table.index, "str").replace("", None).astype("str")


def count_now(now: State, given: Any) -> Any:
    """A number of classes that the last run was given follows the splits and merges since."""
    if not str(given).isdecimal():
        return given
    table, stated = now.last.table, now.table.loc[now.table["source"].notna(), "group"]
    before = set(table.loc[~table["outlier"], "cluster"]) - {NO_CLUSTER}
    change = (len(now.members) - len(before)) * (now.last.classes in (None, int(given)))
    return max(1, int(given) + change, len(set(stated) - {""}))


def what_changed(now: State) -> str:
    moved, added = (int((now.table["change"] == change).sum()) for change in (MOVED, ADDED))
    return f"The run moved {counted(moved)} to another group, and added {added:,}."
