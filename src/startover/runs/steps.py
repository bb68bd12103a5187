"""The steps that a run wants, and which of them must be run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from startover.digests import code_digest
from startover.errors import UserError
from startover.runs import places, records, spares
from startover.runs.axes import AXES, deciding
from startover.runs.facts import Facts
from startover.runs.records import Record
from startover.runtime.progress import log

OF_CODE = ("bank_name", "views_code")  # settings that stand for the code which makes the views


@dataclass(eq=False)
class Step:
    stage: str
    log: Path
    outputs: list[Path]
    inputs: list[str]
    settings: dict[str, Any]
    facts: Facts | None  # None for a step that belongs to no dataset

    def __post_init__(self) -> None:
        """The results of a setting that the step's path lacks would overwrite each other."""
        if self.facts:
            plain = places.parse(str(self.outputs[0])).plain
            inside = deciding(plain, self.facts.axes, self.facts.baselines)
            for name, value in (self.settings | self.settings.get("tuning", {})).items():
                if name in AXES and name not in inside and value is not None:
                    raise UserError(
                        f"The stage {self.stage} uses the setting {name}. Say in "
                        f"src/startover/runs/axes.py that it decides {plain}."
                    )


class Plan:
    """`maker` gives the step that makes a file."""

    def __init__(self, maker: Callable[[str], Step | None]) -> None:
        self.maker = maker
        self.outdated: dict[Step, bool] = {}  # of those examined, each after the ones before it
        self.accepted: list[Step] = []

    def before(self, step: Step) -> list[Step]:
        return list(filter(None, map(self.maker, step.inputs)))

    def behind(self, files: Iterable[str]) -> list[Step]:
        """All steps that lead to these files."""
        found = dict.fromkeys(filter(None, map(self.maker, files)))
        pending = list(found)
        while pending:
            new = [step for step in self.before(pending.pop()) if step not in found]
            found |= dict.fromkeys(new)
            pending += new
        return list(found)

    def is_outdated(self, step: Step, *, accepting: bool = False) -> bool:
        """Whether its record is not the wanted one. `accepting` lets other code pass."""
        if step not in self.outdated:
            for earlier in self.before(step):
                self.is_outdated(earlier, accepting=accepting)
            self.outdated[step] = not self._is_current(step, accepting)
        return self.outdated[step]

    def _is_current(self, step: Step, accepting: bool) -> bool:
        record = records.load(step.log)
        damage = record and records.damaged(record)
        reason = record and (_difference(record, step, accepting) or damage)
        if not record or reason:
            spare = spares.find(step.log)
            if spare and not _difference(spare, step, accepting):
                spares.restore(spare, None if damage else record)
                record, reason = records.load(step.log), None
        if not record:
            return False
        if reason:
            if reason != records.OTHER_INPUTS:
                _explain(f"{step.stage} runs again: {reason}.")
            return False
        records.restore_times(record)
        if accepting and _difference(record, step, accepting=False):
            made_by, code = record.get("made_by", record["code"]), code_digest(step.stage)
            records.save(record | {"code": code, "settings": step.settings, "made_by": made_by})
            self.accepted.append(step)
            _explain(f"{step.stage} is accepted, though its code has changed.")
        return True

    def to_run(self) -> list[Step]:
        """The outdated steps and all after them, and the parts of a deleted bank that they need."""
        running: dict[Step, None] = {}
        for step, outdated in self.outdated.items():
            earlier = self.before(step)
            if outdated or any(self.outdated[each] or each in running for each in earlier):
                running[step] = None
        needed = (earlier for step in running for earlier in self.before(step))
        return list(running | {step: None for step in needed if not step.outputs[0].exists()})

    def keep_spares(self) -> None:
        for record in filter(None, (records.load(step.log) for step in self.to_run())):
            if not records.damaged(record):
                spares.keep(record)

    def release_spares(self) -> None:
        for step in self.outdated:
            spares.release(step.log)


def _difference(record: Record, step: Step, accepting: bool) -> str | None:
    if not accepting:
        return records.why_outdated(record, code_digest(step.stage), step.settings, step.inputs)
    others = {name: value for name, value in step.settings.items() if name not in OF_CODE}
    as_before = {name: record["settings"].get(name) for name in OF_CODE}
    return records.why_outdated(record, record["code"], others | as_before, step.inputs)


@cache
def _explain(text: str) -> None:
    log.info(text)
