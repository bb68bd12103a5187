"""The questions that help most, the predictions that follow an answer, and proposed splits."""

import numpy as np
import pandas as pd

from startover.curation import questions
from startover.curation.actions import numbered
from startover.curation.numbering import renumber
from startover.curation.regrouping import Regrouper, propose_split
from startover.curation.state import NO_CLUSTER, Last, State
from startover.datasets.log import GIVEN, KEPT, SINGLE, Action, unnamed
from startover.errors import UserError

UNJUDGED = 0.5  # the confidence of an image whose label was taken back


class Following:
    def __init__(self, last: Last, features: np.ndarray) -> None:
        """`features` has a row for each image. This takes seconds for tens of thousands."""
        table, self.last = last.table, last
        judged = (table["cluster"] != NO_CLUSTER) & ~table["outlier"] & table["duplicate_of"].isna()
        self.rows = np.flatnonzero(judged)
        self.originals = pd.Index(table["id"]).get_indexer(
            table["duplicate_of"].fillna(table["id"])
        )
        self.regrouper = Regrouper(features[self.rows], table["cluster"].to_numpy()[self.rows])

    def followers(self, now: State, number: int) -> Action:
        """Of the answer with this number. Only the clusters that it touches are grouped again."""
        table, item = now.table, now.log[number - 1].items[0]
        answered = np.isin(self.rows, self.originals[now.last.images.alike(item)])
        stated = table["source"].notna() & ~table["suspect"] & (table["group"] != "")
        labels = table["group"].where(stated).iloc[self.rows].mask(answered, item.label)
        codes, names = pd.factorize(labels, sort=True)
        numbers = table["cluster"].to_numpy()[self.rows]
        before = np.where(
            numbers == NO_CLUSTER, self.last.table["cluster"].iloc[self.rows], numbers
        )
        if not answered.any():
            return Action(follows=number)
        home = now.log[number - 1].numbers.get(item.was, before[answered][0])
        clusters = self.regrouper(np.where(answered, home, before), codes, answered).tolist()
        memory = {"images": dict(enumerate(before.tolist())), "unused": now.unused}
        memory["classes"] = {name: now.numbers[name] for name in names if name in now.numbers}
        found = renumber(memory, dict(enumerate(clusters)), list(names))[0]
        taken = {number: group for group, number in now.numbers.items()}
        groups = [
            *names,
            *(taken.get(n, unnamed(n)) for _, n in sorted(found.items())[len(names) :]),
        ]
        after = pd.Series(np.array(groups, object)[clusters], self.rows).reindex(self.originals)
        moves = pd.DataFrame({"was": table["group"], "now": after.to_numpy()})
        moves = moves[
            table["source"].isna() & moves["now"].notna() & (moves["was"] != moves["now"])
        ]
        identities = np.array(now.last.images.identities, object)
        followed = [
            (*pair, list(identities[rows]))
            for pair, rows in moves.groupby(["was", "now"]).groups.items()
        ]  # type: ignore[misc]
        action = Action(followed=followed, follows=number, run=now.last.run)  # type: ignore[arg-type]
        return numbered(now, action, list(moves["now"].unique()))

    def questions(self, now: State, skipped: set[str], count: int) -> list[int]:
        table = now.table.iloc[self.rows]
        answered = table["source"].notna() & (table["source"] != KEPT) | table["id"].isin(skipped)
        doubt = 1 - table["confidence"].fillna(UNJUDGED).to_numpy()
        return self.rows[
            questions.choose(self.regrouper.near, doubt, answered.to_numpy(), count)
        ].tolist()


def proposed_split(now: State, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of a group's rows, those that stand apart. A label from naming a cluster keeps none back."""
    if len(rows := rows[features[rows].any(axis=1)]) < 2:
        raise UserError("There are too few images to split.")
    labelled = now.table["source"].iloc[rows].isin([GIVEN, SINGLE]).to_numpy()
    return rows[propose_split(features[rows], labelled)]
