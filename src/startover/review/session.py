"""What the page shows. A thread keeps it in step with the folder, whoever changes that."""

import json
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from startover.clustering.arrays import class_means, unit
from startover.curation.curated import Curated
from startover.curation.following import Following
from startover.curation.result import ADDED, MOVED
from startover.curation.state import NO_CLUSTER, Last, State
from startover.datasets import log as logged
from startover.datasets.log import Action, in_force, is_unnamed
from startover.errors import UserError
from startover.runtime.progress import log

QUESTIONS = 30
SECONDS_BETWEEN_LOOKS, QUIET_SECONDS = 0.3, 2
LARGE = 5000  # images, from which the tables are written only once the actions pause


class Run(NamedTuple):
    """One result of the workflow. Pictures go by their rows in it."""

    generation: str
    last: Last
    features: np.ndarray


class View(NamedTuple):
    run: Run
    now: State
    means: pd.DataFrame  # of each class's features, by its name
    questions: list[int]
    version: str
    state: bytes  # JSON


class Session:
    def __init__(self, folder: Path) -> None:
        self.curated, self.problem, self.busy = Curated(folder), "", True
        self.wake, self.ending = threading.Event(), False
        self.answers: list[int] = []  # given here, whose followers are yet to be found
        self.skipped: set[str] = set()
        self._following: Following | None = None
        self._asked: tuple[State, int] | None = None  # for which the questions were chosen
        self._viewing, self._acted = threading.Lock(), 0.0
        now = self.curated.look()
        self.view = _view(self._run(now.last), now, [])
        threading.Thread(target=self._follow, daemon=True).start()

    def close(self) -> None:
        self.ending = True
        with suppress(UserError):
            self._write_tables()

    def act(self, make: Callable[[State], Action], *, answers: bool = False) -> tuple[Action, int]:
        """The action and its number. The view shows it when this returns."""
        numbers = []

        def noting(now: State) -> Action:
            numbers.append(len(now.log) + 1)
            return make(now)

        action, self._acted = self.curated.act(noting), time.monotonic()
        self.answers += numbers * answers
        self.changed()
        self._look()
        return action, numbers[0]

    def changed(self) -> None:
        self.busy = True
        self.wake.set()

    def _run(self, last: Last) -> Run:
        return Run(last.run or "first", last, self.curated.result.features(last))

    def _look(self, questions: list[int] | None = None) -> View:
        with self._viewing:
            now, view = self.curated.look(), self.view
            if now is not view.now or questions is not None:
                same = now.last.run == view.run.last.run
                asked = (view.questions if questions is None else questions) * same
                self.view = _view(view.run if same else self._run(now.last), now, asked)
            return self.view

    def _follow(self) -> None:
        while not self.ending:
            self.wake.clear()
            try:
                self._update()
                self.problem = ""
            except UserError as error:
                self.problem = str(error)
            except Exception as error:  # the page must go on, and the corrections are safe
                log.exception("An unexpected error:")
                self.problem, self.answers = f"An unexpected error: {error}", []
            self.busy = self.wake.is_set()
            self.wake.wait(SECONDS_BETWEEN_LOOKS)

    def _update(self) -> None:
        """First the log alone, which is quick, and then all that needs the features' graph."""
        view = self._look()
        if len(view.now.table) < LARGE or time.monotonic() > self._acted + QUIET_SECONDS:
            self._write_tables()
        if not self._following or self._following.last.run != view.run.last.run:
            self.busy = True
            self._following = Following(view.run.last, view.run.features)
        while self.answers:
            self._follow_answer(self._following, self.answers[0])
        now = self._look().now
        asking = (
            self._asked and self._asked[0].log is now.log and self._asked[1] == len(self.skipped)
        )
        if not asking and now.last.run == self._following.last.run:
            self.busy, skipped = True, set(self.skipped)
            if not (questions := self._following.questions(now, skipped, QUESTIONS)) and skipped:
                self.skipped.clear()  # every one was skipped, so they come round again
                questions = self._following.questions(now, skipped := set(), QUESTIONS)
            self._asked = now, len(skipped)
            self._look(questions)

    def _follow_answer(self, following: Following, number: int) -> None:
        """It is tried again if something else was said meanwhile."""
        now = self.curated.look()
        if number in in_force(now.log) and now.last.run == following.last.run:
            found = following.followers(now, number)
            if found.followed and not self.curated.add_after(len(now.log), found):
                return
            self.wake.set()
        self.answers.pop(0)

    def _write_tables(self) -> None:
        if not self.curated.is_shown():
            self.curated.show()


def _view(run: Run, now: State, questions: list[int]) -> View:
    table, groups = now.table, sorted(now.members, key=now.numbers.__getitem__)
    member = ~table["outlier"] & (table["cluster"] != NO_CLUSTER)
    codes = pd.factorize(table["cluster"].where(member), sort=True)[0]
    means = unit(class_means(run.features, codes, max(1, len(groups))))
    source = table["source"]
    flags = [  # as in data.js
        source.isin([logged.GIVEN, logged.SINGLE, logged.CHECKED, logged.BY_CLUSTER]),
        *(table[name] for name in ("doubtful", "outlier", "suspect")),
        *(
            source == each
            for each in (logged.SINGLE, logged.EXCLUDED, logged.CHECKED, logged.BY_CLUSTER)
        ),
        *(table["change"] == each for each in (MOVED, ADDED)),
    ]
    steps = {"undo": logged.undoable(now.log), "redo": logged.redoable(now.log)}
    version = uuid.uuid4().hex
    state = {
        "version": version,
        "generation": run.generation,
        "revision": len(now.log),
        **{key: n and {"number": n, "text": now.log[n - 1].text} for key, n in steps.items()},
        "groups": [
            {"number": now.numbers[g], "name": None if is_unnamed(g) else g} for g in groups
        ],
        "cluster": table["cluster"].tolist(),
        "flags": (np.column_stack(flags) @ 2 ** np.arange(len(flags))).tolist(),
        "confidence": _thousandths(table["confidence"].fillna(0).to_numpy()),
        "typical": _thousandths(np.einsum("nd,nd->n", run.features, means[codes])),
        "original": pd.Index(table["id"]).get_indexer(table["duplicate_of"]).tolist(),
        "questions": questions,
    }
    named = pd.DataFrame(means[: len(groups)], groups).loc[now.classes]
    return View(
        run, now, named, questions, version, json.dumps(state, separators=(",", ":")).encode()
    )


def _thousandths(values: np.ndarray) -> list[int]:
    return (1000 * values).astype(int).tolist()
