"""Random actions, undos, runs, kills and lost caches never break a statement.

The oracle is a plain account of what was said, which knows nothing of the log or of the state.
"""

import shutil
import tempfile
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from startover.curation import actions
from startover.curation.curated import Curated
from startover.curation.following import Following
from startover.datasets.log import is_unnamed, unnamed
from tests.curating import LABELS, Collection

ROWS, PICK = st.integers(0, 99), st.integers(0, 1000)


class Said:
    def __init__(self):
        self.group = {f"r{row}": name for row, name in LABELS.items()}  # where an image must be
        self.barred = set()  # pairs of an image and a group that it must not be in
        self.excluded = set()

    def put(self, image, group):
        self.group[image] = group
        self.excluded.discard(image)

    def rename(self, old, new):
        self.group = {image: new if group == old else group for image, group in self.group.items()}
        renamed = ((i, *(new if g == old else g for g in pair)) for i, *pair in self.barred)
        self.barred = {(image, home, other) for image, home, other in renamed if home != other}


class Curation(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.birds, self.said = Collection(self.folder), Said()
        self.done, self.undone, self.names = [], [], (f"name {n}" for n in range(1000))
        self.curated = Curated(self.birds.out)  # as a page that stays open

    def teardown(self):
        shutil.rmtree(self.folder)

    def now(self):
        return self.curated.look()

    def shown(self):
        return self.now().table.set_index("id")["group"].sort_index()

    def members(self, group):
        return list(self.now().table["id"].iloc[self.now().members[group]])

    def group(self, pick, fresh=()):
        groups = [*sorted(self.now().members), *fresh]
        return groups[pick % len(groups)]

    def act(self, make, killed=False):
        self.done.append((deepcopy(self.said), self.shown(), self.now().last.run))
        self.undone.clear()
        self.curated.act(make)
        if not killed:
            self.curated.show()

    def rows(self, images):
        return [self.now().last.images.find(image) for image in images]

    @rule(start=ROWS, size=st.integers(1, 8), to=PICK, killed=st.booleans())
    def move(self, start, size, to, killed):
        images, table = [f"r{n % 100}" for n in range(start, start + size)], self.now().table
        target = self.group(to, [next(self.names), unnamed(self.now().unused)])
        seen = table[table["id"].isin(images) & ~table["outlier"] & ~table["suspect"]]
        left = {home: self.members(home) for home in set(seen["group"]) - {"", target}}
        self.act(lambda now: actions.move(now, dict.fromkeys(self.rows(images), target)), killed)
        for image in images:
            self.said.put(image, target)
        self.said.barred |= {(i, home, target) for home in left for i in left[home]}

    @rule(row=ROWS, to=PICK)
    def answer(self, row, to):
        (place,), target = self.rows([f"r{row}"]), self.group(to, [next(self.names)])
        image = self.now().table.iloc[place]
        if pd.isna(image["source"]):
            names = is_unnamed(image["group"]) and target not in self.now().members
            self.act(lambda now: actions.answer(now, place, target))
            if names and not image["outlier"]:
                self.said.rename(image["group"], target)
            self.said.put(f"r{row}", target)
            now = self.now()
            following = Following(now.last, self.curated.result.features(now.last))
            self.curated.add_after(len(now.log), following.followers(now, len(now.log)))

    @rule(which=PICK, to=PICK)
    def name_or_merge(self, which, to):
        old, new = self.group(which), self.group(to, [next(self.names)])
        old, new = (new, old) if is_unnamed(new) and not is_unnamed(old) else (old, new)
        if old != new:
            merged = [g for g in (old, new) if is_unnamed(g) and new in self.now().members]
            joined = [image for group in merged for image in self.members(group)]
            self.act(lambda now: actions.name(now, old, new))
            self.said.rename(old, new)
            self.said.group |= dict.fromkeys(joined, new)

    @rule(which=PICK)
    def check(self, which):
        members = self.members(group := self.group(which))
        if set(members) - self.said.group.keys():
            self.act(lambda now: actions.check(now, group))
            self.said.group |= dict.fromkeys(members, group)

    @rule(row=ROWS)
    def exclude_or_restore(self, row):
        make = actions.restore if f"r{row}" in self.said.excluded else actions.exclude
        self.act(lambda now: make(now, self.rows([f"r{row}"])))
        self.said.excluded ^= {f"r{row}"}

    @precondition(lambda self: self.done)
    @rule()
    def undo(self):
        self.step(actions.undo, self.done, self.undone)

    @precondition(lambda self: self.undone)
    @rule()
    def redo(self):
        self.step(actions.redo, self.undone, self.done)

    def step(self, make, source, target):
        target.append((self.said, self.shown(), self.now().last.run))
        Curated(self.birds.out).act(make)
        self.said, shown, run = source.pop()
        if run == self.now().last.run:
            assert self.shown().equals(shown)

    @rule(seed=st.none() | PICK)
    def retrain(self, seed):
        self.birds.retrain(scramble=seed is not None and np.random.default_rng(seed))

    @rule(mishap=st.sampled_from(["cache", "torn line", "sorted", "no tables"]))
    def suffer(self, mishap):
        before, out = self.shown(), self.birds.out
        if mishap == "cache":
            shutil.rmtree(out / ".snakemake", ignore_errors=True)
        elif mishap == "torn line":
            with (out / "corrections.jsonl").open("a") as log:
                log.write('{"text":"Exclu')
        for name in ("corrections", "predictions") * (mishap == "sorted"):
            if (out / f"{name}.csv").exists():
                self.birds.sheet(name).sort_values("label").to_csv(out / f"{name}.csv", index=False)
        for file in out.glob("*.csv") if mishap == "no tables" else ():
            file.unlink()
        assert self.shown().equals(before)

    @invariant()
    def every_statement_holds_for_everyone(self):
        table, said, shown = self.now().table, self.said, self.shown()
        assert Curated(self.birds.out).look().table.equals(table)
        assert set(table.loc[table["split"] == "excluded", "id"]) == said.excluded
        stated = {image: group for image, group in said.group.items() if image not in said.excluded}
        assert shown[list(stated)].to_dict() == stated
        free = set(table.loc[table["source"].isna(), "id"])
        homes = {(image, home) for image, home, _ in said.barred}
        for image, _, other in said.barred:
            assert shown[image] != other or image not in free or (image, other) in homes
        assert len(table[["group", "cluster"]].drop_duplicates()) == table["cluster"].nunique()
        assert table["group"].nunique() == table["cluster"].nunique()
        assert not list(self.birds.out.glob("*edited*"))


TestCuration = Curation.TestCase
TestCuration.settings = settings(
    max_examples=12, stateful_step_count=25, suppress_health_check=list(HealthCheck)
)
