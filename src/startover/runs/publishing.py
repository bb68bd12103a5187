"""Which files are shown when a user asks for one, and which others then make way."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from startover.errors import UserError, suggest
from startover.runs import places, records, showing
from startover.runs.axes import AXES, baseline_of
from startover.runs.facts import Facts
from startover.runs.migration import migrate
from startover.runs.paths import ALL_SEEDS, RESULTS, cluster_memory
from startover.runs.project import Project
from startover.runs.steps import Plan

SELECTION_FILES = ["selected.parquet", "selections.parquet", "rounds.parquet"]
SELECTION_FILES += ["pseudo_labelled.parquet", "pseudo_labelled.csv"]
MODEL = "model.safetensors"
ALONE = ("scores.parquet", "features.parquet", "embeddings.parquet")  # which bring no other file
ON_REQUEST = (*ALONE, "report.html", MODEL)
OF_FIRST_SEED = (MODEL, "numbers.json")
TRAINED = "(?:sim)?gcd(?:_sel|_all)?"
WITH_MODEL = f"discover|{TRAINED}"


@dataclass
class Publication:
    """What one job does in a dataset's folder. Both tables give stored paths for shown ones."""

    dataset: str
    axes: dict[str, Any]  # the configured ones, and the fingerprints of the data
    originals: list[str]  # which the job waits for
    files: dict[str, str]
    strays: dict[str, str] = field(default_factory=dict)  # to remove unless they show that
    replaced: dict[str, str] = field(default_factory=dict)  # to hide if they still show that
    stale: dict[str, str] = field(default_factory=dict)  # to hide if their step still has this id

    def outputs(self) -> list[str]:
        """Snakemake touches them in this order. A model's time is also that of its original."""
        return sorted(self.files, key=lambda path: os.path.basename(path) != MODEL)

    def is_due(self) -> bool:
        wanted = self.files | {p: o for p, o in self.strays.items() if os.path.lexists(p)}
        ledger = showing.read_ledger(self.dataset)
        return ledger["axes"] != self.axes or not all(
            showing.shows(path, original) and ledger["shown"].get(path) == original
            for path, original in wanted.items()
        )


def selects(facts: Facts, method: str) -> bool:
    return baseline_of(method, facts.baselines) != method


def files_of(facts: Facts, method: str) -> list[str]:
    """The names of all that a method has for all seeds together."""
    names = [*SELECTION_FILES, "selection_truth.parquet"] * selects(facts, method)
    names += ["scores.parquet"] * (selects(facts, method) and method.endswith("_sel"))
    if method in facts.baselines or baseline_of(method) not in facts.baselines:  # they retrain it
        names += ["predictions.parquet", "losses.parquet", "steps.parquet", "acc.json"]
        names += ["features.parquet", "embeddings.parquet", "report.html"]
        names += ["numbers.json"] * os.path.exists(cluster_memory(facts.name))
    return names + [MODEL] * bool(re.fullmatch(WITH_MODEL, method))


def _without_truth(facts: Facts) -> list[str]:
    """The files that cannot be made for want of hidden labels."""
    needs = {"selection_truth.parquet": facts.survey.has_truth, "acc.json": facts.survey.is_scored}
    return [name for name, met in needs.items() if not met]


def original(project: Project, path: str) -> str:
    """The stored file that a shown path stands for."""
    place = places.parse(path)
    facts, plain = (
        project.asked(place.dataset, place.method, project.changes(place.segments)),
        place.plain,
    )
    if plain.endswith(tuple(f"/{ALL_SEEDS}/{name}" for name in OF_FIRST_SEED)):
        plain = plain.replace(ALL_SEEDS, f"seed-{facts.seeds[0]}")
    return places.stored(facts, plain)


class Publisher:
    def __init__(self, project: Project, plan: Plan, methods: Sequence[str]) -> None:
        self.project, self.plan, self.methods = project, plan, methods

    def asked(self, dataset: str, method: str, changes: dict[str, Any]) -> Facts:
        """The facts of a result that a user wants. `method` is empty for a dataset's own files."""
        facts = self.project.asked(dataset, method, changes)
        own = [name + suffix for name in facts.baselines for suffix in ("", "_sel")]
        known = [*self.methods, *own]
        if taken := [n for n in own if known.count(n) > 1 or n in (*places.OF_NO_METHOD, "steps")]:
            raise UserError(f"datasets.{dataset}.baselines: the name '{taken[0]}' is taken.")
        if method and method not in known:
            raise UserError(f"There is no method '{method}'. Choose from: {', '.join(known)}.")
        migrate(self.project, dataset)
        return facts

    def _request(self, path: str) -> tuple[Facts, places.Place]:
        place = places.parse(path)
        return self.asked(place.dataset, place.method, self.project.changes(place.segments)), place

    def original(self, path: str) -> str:
        return original(self.project, path)

    def alone(self, path: str) -> Publication:
        """Of just this file, which is checked."""
        (facts, place), original = self._request(path), self.original(path)
        method = place.method
        for typed in re.findall(r"/([a-z_]+)-[^/]*(?=/)", f"/{place.plain.partition('/')[2]}"):
            if typed not in ("seed", "round", "all", "centre", "other", "test"):
                raise UserError(f"{path}: '{typed}' is no axis. {suggest(typed, list(AXES))}")
        if showing.is_copy(path) and os.path.basename(path) not in files_of(facts, method):
            choices = [f"{method}/{name}" for name in files_of(facts, method)]
            typed = f"{method}/{os.path.basename(path)}"
            raise UserError(f"The workflow makes no file '{typed}'. {suggest(typed, choices)}")
        if not self.plan.maker(original):
            raise UserError(f"The workflow makes no file '{path}'. docs/outputs.md lists them.")
        found = Publication(place.dataset, self._axes(place.dataset), [original], {path: original})
        found.replaced, found.stale, _ = self._of_others(place.dataset)
        return found

    def together(self, paths: Iterable[str]) -> list[Publication]:
        """Of each file with those that go with it. No two have a file in common."""
        found = {path: self.alone(path) for path in paths}
        taken = set(found)
        for path, publication in found.items():
            wanted = self._companions(path, publication)
            wanted = {p: o for p, o in wanted.items() if not showing.is_linked(p, o)}
            publication.files |= {p: o for p, o in wanted.items() if p not in taken}
            taken |= wanted.keys()
        for publication in found.values():
            returning = self._of_others(publication.dataset)[2]
            publication.files |= {p: o for p, o in returning.items() if p not in taken}
            taken |= returning.keys()
        for publication in found.values():
            for others in publication.strays, publication.stale:
                for path in others.keys() & taken:
                    del others[path]
        return list(found.values())

    def _companions(self, path: str, publication: Publication) -> dict[str, str]:
        """Also adds the originals and the strays."""
        facts, place = self._request(path)
        files: dict[str, str] = {}
        if showing.is_copy(path):
            files, publication.strays, models = self._of_all_seeds(path)
            publication.originals = list(dict.fromkeys([*files.values(), *models]))
        for step in self.plan.behind(publication.originals):
            if step.facts and step.stage != "bank":
                folder = os.path.dirname(places.parse(str(step.outputs[0])).plain)
                for file in step.outputs:
                    shown = places.shown(facts, place.segments, os.path.join(folder, file.name))
                    if self.original(shown) == str(file):
                        files[shown] = str(file)
        return files

    def _of_all_seeds(self, path: str) -> tuple[dict[str, str], dict[str, str], list[str]]:
        """The files that are shown with this one, the folder's others, and the seeds' models."""
        (facts, place), (folder, name) = self._request(path), os.path.split(path)
        method = place.method
        usual = os.path.dirname(places.shown(facts, place.segments, place.plain))
        names = self._going_with(name, facts, method, folder)
        paths = {f"{f}/{n}": n in names for f in (folder, usual) for n in files_of(facts, method)}
        files = {p: self.original(p) for p in paths if paths[p]}
        lost = _without_truth(facts)  # the stored ones are of labels that are gone
        others = (p for p in paths if not paths[p])
        strays = {p: "" if os.path.basename(p) in lost else self.original(p) for p in others}
        models: list[str] = []
        if "predictions.parquet" in names and re.fullmatch(TRAINED, method):
            plains = (f"{method}/seed-{seed}/{MODEL}" for seed in facts.seeds)
            models += [places.stored(facts, plain) for plain in plains]
            if (baseline := baseline_of(method)) != method:
                beside = folder.replace(f"/{facts.name}/{method}", f"/{facts.name}/{baseline}", 1)
                theirs, _, more = self._of_all_seeds(f"{beside}/predictions.parquet")
                # The baseline's own result, once asked for, stays the one that this rests on.
                files |= theirs if os.path.exists(f"{beside}/predictions.parquet") else {}
                models += more
        return files, strays, models

    def _going_with(self, name: str, facts: Facts, method: str, folder: str) -> list[str]:
        if name in SELECTION_FILES:
            return SELECTION_FILES
        if name in (*ALONE, "selection_truth.parquet"):
            return [name]
        optional = [n for n in ON_REQUEST if not os.path.exists(f"{folder}/{n}")]
        optional += _without_truth(facts)
        return [n for n in files_of(facts, method) if n == name or n not in optional]

    def _axes(self, dataset: str) -> dict[str, Any]:
        facts = self.project.facts(dataset)
        return facts.axes | {"data": records.data_behind([{"data": facts.survey.fingerprints}])}

    def _of_others(self, dataset: str) -> tuple[dict[str, str], dict[str, str], dict[str, str]]:
        """The shown files of other settings, those of other data, and the files that come back."""
        ledger = showing.read_ledger(dataset)
        if ledger["axes"] == self._axes(dataset):
            return {}, {}, {}
        shown = {path: was for path, was in ledger["shown"].items() if os.path.lexists(path)}
        now = {path: self._possible(path) for path in [*shown, *ledger["hidden"]]}
        stale = {path: id_ for path in now if now[path] and (id_ := self._stale(path, now[path]))}
        changed = {path: original for path, original in now.items() if original != shown.get(path)}
        replaced = {path: shown[path] for path in changed if path in shown}
        back = {
            path: each
            for path, each in changed.items()
            if os.path.exists(each) and path not in stale
        }
        return replaced, {path: stale[path] for path in stale.keys() & shown.keys()}, back

    def _stale(self, path: str, original: str) -> str | None:
        """The id of the stored file's step, if that had other images or labels."""
        record = records.maker(Path(original)) or {}
        place = places.parse(path)
        present = self.project.facts(place.dataset, **self.project.changes(place.segments))
        return (
            None
            if record.get("data", {}).items() <= present.survey.fingerprints.items()
            else record["id"]
        )

    def _possible(self, path: str) -> str:
        """Empty for a path that the present settings cannot have, such as that of a later round."""
        with suppress(UserError):
            return self.original(path)
        return ""


def is_shown_path(word: str) -> bool:
    return bool(re.fullmatch(rf"{RESULTS}/[^\W_][\w.-]*/(?!_steps/).+\.\w+", word))
