"""A run's folder with its log. Looking writes nothing, and an action is one line of the log."""

import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from startover.curation import sheets
from startover.curation.earlier import earlier_log, earlier_typed
from startover.curation.folder import CORRECTIONS, LOG, OBEYED, PREDICTIONS
from startover.curation.result import Result
from startover.curation.sheets import Typed
from startover.curation.state import State, state
from startover.curation.typed import with_typed
from startover.datasets.correction_rows import Row, read_actions, read_rows
from startover.datasets.log import Action, append, read_log, write_log
from startover.datasets.survey import Dataset
from startover.errors import UserError
from startover.io.files import same_content, writing
from startover.io.tables import read_table, write_csv, write_table
from startover.runs.paths import LOG_LOCK
from startover.runtime.locks import waiting_for
from startover.runtime.progress import log

SHEETS_LOCK = ".snakemake/sheets.lock"  # held for longer, so that an action never waits for it


def _stamp(file: Path) -> Any:
    with suppress(OSError):
        status = file.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None


class Curated:
    def __init__(self, folder: Path) -> None:
        self.folder, self.result, self._lock = folder, Result(folder), threading.RLock()
        self._read: dict[Path, tuple[Any, Any]] = {}  # each file's stamp and content
        self._stamps: Any = None
        self._written: Any = None  # the stamps after `show`
        self.notice = ""  # the last thing said about what was typed
        self._logged = 0  # the state's further actions are yet to be written
        self._typed: dict[str, Typed] = {}

    def look(self) -> State:
        """With what was typed into the CSV files. It is the same object until a file changes."""
        with self._lock:
            # In this order, because each file may speak of the next one's latest content.
            files = [self.folder / PREDICTIONS, self.folder / CORRECTIONS, self.result.file]
            if (stamps := list(map(_stamp, [*files, self.folder / LOG]))) != self._stamps:
                self._state, self._stamps = self._compute(*files), stamps
            return self._state

    def _compute(self, predictions: Path, corrections: Path, result: Path) -> State:
        predicted = self._content(predictions, _predicted_rows) or []
        corrected = self._content(corrections, read_rows) or []
        last = self._content(result, lambda _: self.result.last()) or self.result.last()
        actions, typed = self._content(self.folder / LOG, read_log), {}
        self._logged, earlier = len(actions or ()), actions is None
        if actions is None:
            snapshot = corrections.with_name(f".{CORRECTIONS}")
            obeyed = read_rows(snapshot) if snapshot.exists() else corrected * bool(last.revision)
            numbers = self.result.memory().get("classes", {})
            last, actions = earlier_log(last, corrected, obeyed, numbers, corrections)
        now = state(last, actions)
        if corrected and not earlier:
            typed[CORRECTIONS] = sheets.typed_corrections(corrected, now, corrections)
        if isinstance(predicted, str):
            typed[PREDICTIONS] = Typed(keep=predicted)
        elif predicted:
            table = predictions.with_suffix(".parquet")
            shown = read_table(table) if "check" not in predicted[0] and table.exists() else None
            typed[PREDICTIONS] = (
                sheets.typed_predictions(predicted, now)
                if shown is None or "change" in shown  # which an earlier version's table lacks
                else earlier_typed(predicted, shown)
            )
        self._typed = typed
        return with_typed(now, typed)

    def _content[Content](self, file: Path, read: Callable[[Path], Content]) -> Content | None:
        if (stamp := _stamp(file)) != self._read.get(file, (None,))[0]:
            self._read[file] = stamp, read(file) if stamp else None
        return self._read.get(file, (None, None))[1]

    @contextmanager
    def holding(self) -> Iterator[State]:
        """The state, with all its actions in the log. Nobody else can add one meanwhile."""
        self.look()
        with writing(self.folder / LOG), self._lock, waiting_for(self.folder / LOG_LOCK):
            now = self.look()
            for action in now.log[self._logged :]:
                self._tell(action.text if action.typed else "")
            if not (self.folder / LOG).exists():
                self.result.keep(now.last)
                write_log(self.folder / LOG, now.log)
            else:
                self._append(now.log[self._logged :])
            now = self.look()
            yield now if now.unused >= self._unused() else replace(now, unused=self._unused())

    def _tell(self, text: str) -> None:
        if text:
            log.warning(text)
            self.notice = text

    def doubts(self) -> dict[str, str]:
        """By a file's name, why some of its edits are not taken up."""
        return {name: typed.keep for name, typed in self._typed.items() if typed.keep}

    def _unused(self) -> int:
        """A run that is at work takes numbers too."""
        return (
            self._content(self.result.memory_file, lambda _: self.result.memory().get("unused"))
            or 0
        )

    def _append(self, actions: Iterable[Action]) -> None:
        file = self.folder / LOG
        logged = self._content(file, read_log) or []
        for action in actions:
            if (unused := 1 + max(action.numbers.values(), default=-1)) > self._unused():
                self.result.remember(unused=unused)
            logged = [*logged, replace(action, time=time.time_ns())]
            append(file, logged[-1])
            self._read[file] = _stamp(file), logged

    def act(self, make: Callable[[State], Action]) -> Action:
        """The action is on the disk when this returns. `show` then writes the tables."""
        with self.holding() as now:
            self._append([action := make(now)])
        return action

    def add_after(self, revision: int, action: Action) -> bool:
        """Add it only if the log still has so many actions."""
        with self.holding() as now:
            self._append([action] * (len(now.log) == revision))
        return len(now.log) == revision

    def show(self) -> State:
        """Write the CSV files and predictions.parquet, once all that was typed is in the log."""
        with writing(self.folder / PREDICTIONS), waiting_for(self.folder / SHEETS_LOCK):
            with self.holding() as now:
                seen, doubts = self._stamps, self.doubts()
            tables = {PREDICTIONS: sheets.predictions(now), CORRECTIONS: sheets.corrections(now)}
            write_table(self.folder / "predictions.parquet", now.table.filter(sheets.SHOWN))
            for (name, table), stamp in zip(tables.items(), seen[:2], strict=True):
                if _stamp(file := self.folder / name) == stamp:  # or else it has just been saved
                    if name in doubts:
                        self._tell(f"Your {name} is kept as {_copy(file)}, because {doubts[name]}.")
                    write_csv(file, table)
                    self._read[file] = _stamp(file), []
            self._written = [*(_stamp(self.folder / name) for name in tables), *seen[2:]]
        return now

    def begin_run(self) -> tuple[Sequence[Action], State | None]:
        """The log that a run is to obey, and the state if there is one yet.

        The run reads a copy of the log, so that the user can go on correcting meanwhile.
        """
        file, now = self.folder / CORRECTIONS, None
        if self.result.exists():
            with self.holding() as now:
                obeyed = now.log
            if not self.is_shown():
                self.show()
        else:
            obeyed = read_actions(file) if file.exists() else []
        write_log(self.folder / OBEYED, obeyed)
        file.with_name(f".{CORRECTIONS}").unlink(missing_ok=True)  # an earlier version's copy
        return obeyed, now

    def end_run(
        self, result: Path, given: Dataset, obeyed: Sequence[Action], classes: int, *, again: bool
    ) -> State:
        """As `Result.replace`. A run that is made `again` marks what it has changed."""
        # What was typed meanwhile belongs to the result that it was typed into.
        with self.holding() if self.result.exists() else nullcontext() as before:
            self.result.replace(result, given, obeyed, before if again else None, classes)
        return self.show()

    def is_shown(self) -> bool:
        """Whether the CSV files were written after all else. A kill may have come between."""
        self.look()
        if self.doubts():
            return False
        if not self._stamps[-1]:
            return not any(typed.items for typed in self._typed.values())
        times = [stamp[1] if stamp else 0 for stamp in self._stamps]
        own = self._written == self._stamps  # whatever another machine's clock says
        return (own or min(times[:2]) >= max(times[2:])) and len(self._state.log) == self._logged


def _predicted_rows(file: Path) -> list[Row] | str:
    """Or why there are none."""
    try:
        return read_rows(file, sheets.PREDICTED)
    except UserError as error:
        return f"it cannot be read ({error})"


def _copy(file: Path) -> Path:
    copies = (file.with_stem(f"{file.stem}-edited-{number}") for number in count(1))
    copy = next(each for each in copies if not each.exists() or same_content(each, file))
    with writing(copy):
        shutil.copyfile(file, copy)
    return copy
