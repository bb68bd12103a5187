"""What the page shows. A thread keeps it in step with the folder, whoever changes that."""

import json
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from startover.clustering.arrays import class_means, unit
from startover.curation import edits
from startover.curation.folder import CORRECTIONS
from startover.curation.regrouped import Regrouping
from startover.curation.result import NO_CLUSTER, Result
from startover.datasets.corrections import Row
from startover.errors import UserError
from startover.runtime.locks import waiting_for
from startover.runtime.progress import log

QUESTIONS = 30
SECONDS_BETWEEN_LOOKS, QUIET_SECONDS = 0.3, 2
FLAGS = ("labelled", "doubtful", "outlier", "suspect", "corrected", "excluded")  # as in data.js


class Run(NamedTuple):
    """One result of the workflow. Images go by their rows in it."""

    generation: str
    table: pd.DataFrame
    features: np.ndarray


class View(NamedTuple):
    run: Run
    shown: pd.DataFrame
    means: pd.DataFrame  # of each class's features, by its name
    version: str
    state: bytes  # JSON


class Session:
    def __init__(self, folder: Path) -> None:
        self.result, self.problem, self.busy = Result(folder), "", True
        self.wake, self.ending = threading.Event(), False
        self._regrouping: tuple[Run, Regrouping] | None = None
        self._seen: Any = None
        self._unwritten: float | None = None  # since when the predictions' files lag behind
        run = self._load()
        self.view = _view(run, self.result.corrected(self.result.current(), self.result.rows()), [])
        self.thread = threading.Thread(target=self._follow, daemon=True)
        self.thread.start()

    def close(self) -> None:
        self.ending = True
        self._write_predictions()

    def changed(self) -> None:
        self.busy = True
        self.wake.set()

    def _load(self) -> Run:
        self.result.last()
        with waiting_for(self.result.folder / edits.LOCK):
            generation, table = self.result.generation(), self.result.last()
            judged = self.result.features(table)
        features = np.zeros((len(table), judged.shape[1]), np.float32)
        features[table["cluster"] != NO_CLUSTER] = judged
        return Run(generation, table, features)

    def _stamp(self) -> Any:
        with suppress(OSError):
            status = (self.result.folder / CORRECTIONS).stat()
            return self.result.generation(), status.st_ino, status.st_mtime_ns, status.st_size
        return None

    def _follow(self) -> None:
        while not self.ending:
            self.wake.clear()
            try:
                if (stamp := self._stamp()) != self._seen:
                    self._seen, self.busy = stamp, True
                    self._update()
                    self.problem, self._unwritten = "", time.monotonic()
                elif self._unwritten and time.monotonic() > self._unwritten + QUIET_SECONDS:
                    self._write_predictions()
            except UserError as error:
                self.problem = str(error)
            except Exception as error:  # the page must go on, and the corrections are safe
                log.exception("An unexpected error:")
                self.problem = f"An unexpected error: {error}"
            self.busy = self.wake.is_set()
            self.wake.wait(SECONDS_BETWEEN_LOOKS)

    def _update(self) -> None:
        """First the corrections alone, which is quick, and then all that follows from them."""
        result, run = self.result, self.view.run
        run = run if run.generation == result.generation() else self._load()
        rows: list[Row] = result.rows()
        shown = result.corrected(result.current(), rows)
        if run.generation != result.generation():
            return
        asked = json.loads(self.view.state)["questions"] if run is self.view.run else []
        self.view = _view(run, shown, asked)
        if not self._regrouping or self._regrouping[0] is not run:
            self._regrouping = run, Regrouping(result, run.table, run.features)
        if self._stamp() != self._seen:
            return  # a later correction is waiting
        regrouping = self._regrouping[1]
        table = regrouping(shown)
        result.keep_regrouped(table, rows, run.generation)
        shown = result.corrected(table, rows)
        self.view = _view(run, shown, regrouping.questions(shown, QUESTIONS))

    def _write_predictions(self) -> None:
        self._unwritten = None
        with edits.editing(self.result.folder):
            pass


def _view(run: Run, shown: pd.DataFrame, questions: list[int]) -> View:
    member = ~shown["outlier"] & (shown["cluster"] != NO_CLUSTER)
    codes, numbers = pd.factorize(shown["cluster"].where(member), sort=True)
    means = unit(class_means(run.features, codes, max(1, len(numbers))))
    names = shown[member].groupby("cluster")["label"].first()
    flags = shown.assign(
        labelled=shown["split"] == "labelled", corrected=shown["source"] == "single"
    )
    flags["excluded"] = shown["split"] == "excluded"
    version = uuid.uuid4().hex
    state = {
        "version": version,
        "generation": run.generation,
        "groups": [
            {"number": number, "name": None if pd.isna(name) else name}
            for number, name in names.items()
        ],
        "cluster": shown["cluster"].tolist(),
        "flags": (flags[list(FLAGS)].to_numpy(int) @ 2 ** np.arange(len(FLAGS))).tolist(),
        "confidence": _thousandths(shown["confidence"].fillna(0).to_numpy()),
        "typical": _thousandths(np.einsum("nd,nd->n", run.features, means[codes])),
        "original": pd.Index(shown["id"]).get_indexer(shown["duplicate_of"]).tolist(),
        "questions": questions,
    }
    named = pd.DataFrame(means[: len(names)], names)[names.notna().to_numpy()]
    return View(run, shown, named, version, json.dumps(state, separators=(",", ":")).encode())


def _thousandths(values: np.ndarray) -> list[int]:
    return (1000 * values).astype(int).tolist()
