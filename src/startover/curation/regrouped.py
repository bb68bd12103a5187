"""A result's table under later corrections, with the other images grouped again around them."""

import numpy as np
import pandas as pd

from startover.clustering import questions
from startover.clustering.numbering import renumber
from startover.clustering.regrouping import Regrouper
from startover.curation.result import NO_CLUSTER, Result, doubts, renamings

UNJUDGED = 0.5  # the confidence of an image whose label was taken back


class Regrouping:
    def __init__(self, result: Result, last: pd.DataFrame, features: np.ndarray) -> None:
        """`features` has a row for each of `last`. This takes seconds for tens of thousands."""
        self.result, self.last = result, last
        judged = (last["cluster"] != NO_CLUSTER) & ~last["outlier"] & last["duplicate_of"].isna()
        self.rows = np.flatnonzero(judged)
        self.originals = pd.Index(last["id"]).get_indexer(last["duplicate_of"].fillna(last["id"]))
        labels, clusters = self._codes(last)[0], last["cluster"].to_numpy()[self.rows]
        self.regrouper = Regrouper(features[self.rows], labels, clusters)

    def _labels(self, table: pd.DataFrame) -> pd.Series:
        """Of the rows that are grouped. A copy's label holds for its original too."""
        labels = table["label"].where((table["split"] == "labelled") & ~table["suspect"])
        copied = labels.dropna().groupby(self.originals[labels.notna()]).first()
        return labels.fillna(copied).iloc[self.rows]

    def _codes(self, table: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
        codes, names = pd.factorize(self._labels(table), sort=True)
        return codes, list(names)

    def __call__(self, shown: pd.DataFrame) -> pd.DataFrame:
        """In the form of `last`. `shown` has the corrections, and the numbers to keep."""
        last, labelled = self.last, shown["split"] == "labelled"
        before = self._labels(last).replace(renamings(last, shown["label"].where(labelled)))
        changed = (before.fillna("") != self._labels(shown).fillna("")).to_numpy()
        if not changed.any():
            return last
        codes, names = self._codes(shown)
        clusters = self.regrouper(codes, changed)
        numbers = np.array(self._numbers(shown, clusters, names))
        found = pd.DataFrame({"cluster": numbers[clusters]}, self.rows)
        found["label"] = pd.Series(names, dtype="str").reindex(clusters).array
        found = found.reindex(self.originals).set_axis(last.index)
        own = labelled | found["cluster"].isna()
        kept = shown["cluster"].mask(shown["split"] == "excluded", last["cluster"])
        table = last.assign(
            cluster=found["cluster"].mask(own, kept).astype("int64"),
            label=found["label"].mask(own, shown["label"]),
            split=np.where(labelled, "labelled", "unlabelled"),
            confidence=last["confidence"]
            .mask(last["split"] == "labelled", UNJUDGED)
            .mask(labelled, 1),
        )
        return table.assign(doubtful=doubts(table))

    def _numbers(self, shown: pd.DataFrame, clusters: np.ndarray, names: list[str]) -> list[int]:
        known, unused = shown.dropna(subset="label"), self.result.unused_number()
        earlier = enumerate(shown["cluster"].to_numpy()[self.rows].tolist())
        memory = {
            "images": {row: number for row, number in earlier if number != NO_CLUSTER},
            "classes": dict(zip(known["label"].tolist(), known["cluster"].tolist(), strict=True)),
            "unused": unused,
        }
        numbers, later = renumber(memory, dict(enumerate(clusters.tolist())), names)
        self.result.use_numbers_below(later["unused"])
        return [numbers[cluster] for cluster in sorted(numbers)]

    def questions(self, shown: pd.DataFrame, count: int) -> list[int]:
        answered = (shown["split"] != "unlabelled").to_numpy()[self.rows]
        doubt = 1 - shown["confidence"].fillna(UNJUDGED).to_numpy()[self.rows]
        return self.rows[questions.choose(self.regrouper.near, doubt, answered, count)].tolist()
