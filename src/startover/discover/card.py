"""The report card: how often a known class's image gets its right name, in tables and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from startover.discover.checking import NEW, Check
from startover.io.tensors import read_about, read_tensors

PREFIX = "check."
FEW, CONFUSIONS = 3, 10  # that the words name, and the table
LEAST_LABELS = 10  # with fewer, no advice is given
MUDDLED, SCATTERED = 0.25, 0.3  # shares, from which it is


@dataclass(frozen=True)
class ReportCard:
    """From the user's own labels, a fifth of which were held back at a time."""

    check: Check
    names: Sequence[Any]

    @property
    def held_back(self) -> int:
        return len(self.check.labels)

    @property
    def accuracy(self) -> float:
        """The share of the known classes' images that get their right name; NaN if unchecked."""
        return self.check.shares()[0] if self.held_back else np.nan

    @property
    def margin(self) -> float:
        """Two standard errors, with Agresti and Coull's correction for few images."""
        count = 1 / np.square(self.check.weights).sum() if self.held_back else 0
        share = (self.accuracy * count + 2) / (count + 4)
        return float(2 * np.sqrt(share * (1 - share) / (count + 4)))

    @property
    def confusions(self) -> pd.DataFrame:
        """`label`, `taken_for` and `images`, the commonest first. Null means a new cluster."""
        labels, landed = self.check.labels, self.check.landed
        pairs = np.stack([labels, np.where(landed < len(self.names), landed, NEW)])
        (own, other), images = np.unique(pairs[:, labels != landed], axis=1, return_counts=True)
        table = {"label": self._named(own), "taken_for": self._named(other), "images": images}
        return pd.DataFrame(table).sort_values(
            "images", ascending=False, kind="stable", ignore_index=True
        )

    @property
    def classes(self) -> pd.DataFrame:
        """`label`, `held_back`, `accuracy`, `as_new` and `taken_for` of each known class."""
        (labels, landed, _), count = self.check, len(self.names)
        held = np.bincount(labels, minlength=count)
        right, new = (np.bincount(labels, landed == each, count) for each in (labels, NEW))
        table = pd.DataFrame({"label": self._named(np.arange(count)), "held_back": held})
        table = table.assign(accuracy=right / table["held_back"], as_new=new / table["held_back"])
        commonest = self.confusions.dropna().drop_duplicates("label")
        return table.merge(commonest[["label", "taken_for"]], how="left")

    @property
    def headline(self) -> str:
        if not self.held_back:
            return "There is no report card: it needs a class with two labelled images."
        low, high = np.clip([self.accuracy - self.margin, self.accuracy + self.margin], 0, 1)
        unchecked = len(self.names) - len(set(self.check.labels))
        return (
            f"An image of a known class gets its right name {self.accuracy:.0%} of the time "
            f"({100 * low:.0f} to {high:.0%}), by {self.held_back:,} held-back labels."
        ) + f" {unchecked} of the {len(self.names)} classes could not be checked." * (unchecked > 0)

    @property
    def advice(self) -> list[str]:
        right, muddled, scattered = self.check.shares()
        sentences = {
            "The features cannot tell the known classes apart well, so doubt the new clusters too. "
            "It helps to crop the images to their subject, to label more of them, to choose a "
            "larger backbone or image size, and to give classes that look alike one name.": (
                muddled > MUDDLED * (right + muddled)
            ),
            "With one known class, the card cannot tell whether other images get its name too. "
            "Label a second class.": len(self.names) == 1,
            "Many images of known classes land in new clusters. Give such clusters their class's "
            "name or, if nothing is new, set the number of classes to 'known'.": (
                scattered > SCATTERED
            ),
        }
        return [text for text, due in sentences.items() if due and self.held_back >= LEAST_LABELS]

    def tables(self) -> list[tuple[Sequence[str], Sequence[Sequence[str]]]]:
        """The heading and the rows of two tables, as text: the weakest classes first."""
        classes = self.classes.sort_values("accuracy", kind="stable")
        by_class = [
            (str(label), *(f"{share:.0%}" if held else "" for share in shares), f"{held:,}")
            for label, held, *shares, _ in classes.itertuples(index=False)
        ]
        confused = [
            (str(label), "a new class" if pd.isna(other) else str(other), f"{images:,}")
            for label, other, images in self.confusions.head(CONFUSIONS).itertuples(index=False)
        ]
        return [
            (("Class", "Right name", "Taken as new", "Held back"), by_class),
            (("Commonest confusions", "Taken for", "Images"), confused or [("None", "", "")]),
        ]

    def __str__(self) -> str:
        classes, confusions = (rows[:FEW] for _, rows in self.tables())
        lists = {
            "Weakest classes": [
                "{} ({})".format(*row) for row in classes if row[1] not in ("100%", "")
            ],
            "Commonest confusions": ["{} as {} ({})".format(*row) for row in confusions if row[2]],
        }
        lines = [f"{title}: {', '.join(parts)}." for title, parts in lists.items() if parts]
        return "\n".join([self.headline, *lines, *self.advice])

    __repr__ = __str__

    def _named(self, numbers: np.ndarray) -> Any:
        names = pd.Series(self.names, dtype=None if len(self.names) else "str")
        return names.convert_dtypes().reindex(numbers).array


def read_card(path: Path) -> ReportCard | None:
    """Of a classifier's or a portable model's file. Other methods and formats have none."""
    if not path.exists() or not (tensors := read_tensors(path, PREFIX)):
        return None
    return ReportCard(Check(**tensors), read_about(path)["labels"])
