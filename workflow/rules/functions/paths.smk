# Where the steps' files are stored. A `variant` holds the settings that decide a file and are not
# the defaults, such as /gamma-0.5/rounds-3. src/startover/runs/axes.py says which those are.

import re

STORE = "results/{dataset}/_steps"
DATA = f"{STORE}{{variant}}"
BASELINE = f"{STORE}/{{baseline}}{{variant}}/seed-{{seed}}"
ROUND = f"{STORE}/{{baseline}}_sel{{variant}}/seed-{{seed}}/round-{{round}}"
RUN = f"{STORE}/{{method}}{{variant}}/seed-{{seed}}"  # any method with one seed
RESULT = f"{STORE}/{{method}}{{variant}}/all-seeds"  # any method with all seeds

METHODS = []  # each file of rules adds those that it makes
OWN_BASELINES = sorted({name for d in project.settings.datasets.values() for name in d.baselines})
BASELINES = "|".join(["gcd", "simgcd", *map(re.escape, OWN_BASELINES)])
publisher = Publisher(project, plan, METHODS)


wildcard_constraints:
    dataset=r"[^\W_][\w.-]*",
    method=r"[^\W_][\w.-]*",
    baseline=BASELINES,
    variant=f"(?:/{axes.SEGMENT})*",
    seed=r"0|[1-9][0-9]*",
    round=r"[1-9][0-9]*",


def baseline_of(wildcards):
    return wildcards.get("baseline") or axes.baseline_of(wildcards.method, OWN_BASELINES)


def path(pattern, wildcards, changes=None, **others):
    """The file of this pattern that belongs to a job, under further `changes` of settings."""
    names = dict(wildcards.items()) | others | {"variant": ""}
    names.setdefault("baseline", axes.baseline_of(names.get("method", ""), OWN_BASELINES))
    plain = places.parse(str(pattern).format(**names)).plain
    return places.stored(dataset(wildcards, **changes or {}), plain)


def file_of(pattern, **others):
    """For `input`: a file of another rule, which fewer settings may decide."""
    return lambda wildcards: path(pattern, wildcards, **others)


@stop_on_mistake()
def result_of(name, method, changed):
    """For a table's row: its facts, and its stored acc.json."""
    wait_for_download(name)
    facts = publisher.asked(name, method, changed)
    if "acc.json" not in files_of(facts, method):
        raise UserError(f"{method} has no accuracy, because its retraining is yours.")
    return facts, places.stored(facts, f"{method}/{paths.ALL_SEEDS}/acc.json")


def each_seed(pattern):
    return lambda wildcards: [path(pattern, wildcards, seed=s) for s in dataset(wildcards).seeds]


def each_round(pattern):
    return lambda wildcards: [
        path(pattern, wildcards, round=n + 1) for n in range(dataset(wildcards).rounds)
    ]


def any_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"
