# Where files lie. A `variant` is empty, or holds the settings that a sweep changes: /neighbours-10.

import re
from functools import partial

DATA = "results/{dataset}"
BASELINE = "results/{dataset}/{baseline}{baseline_variant}/seed-{seed}"
ROUND = "results/{dataset}/{baseline}_sel/gamma-{gamma}{round_variant}/seed-{seed}/round-{round}"
RUN = "results/{dataset}/{method}{variant}/seed-{seed}"  # any method with one seed
RESULT = "results/{dataset}/{method}{result_variant}"  # any method with all seeds

METHODS = []  # each file of rules adds those that it makes
OWN_BASELINES = sorted({name for d in project.settings.datasets.values() for name in d.baselines})
BASELINES = "|".join(["gcd", "simgcd", *map(re.escape, OWN_BASELINES)])
TRAINED = "(?:sim)?gcd(?:_sel|_all)?"
VARIANT = f"(?:{paths.SEGMENT})*"


wildcard_constraints:
    dataset=r"[^\W_][\w.-]*",
    method=r"(?!pretrained/)[^\W_][\w.-]*",
    baseline=BASELINES,
    gamma=r"[\w.+-]+",
    variant=VARIANT,
    baseline_variant=VARIANT,
    round_variant=VARIANT,
    result_variant=f"(?:{paths.SEGMENT})+|{paths.ALL_SEEDS}",
    seed=r"0|[1-9][0-9]*",
    round=r"[1-9][0-9]*",


def changes_in_path(wildcards):
    found = paths.changes_in("".join(v for key, v in wildcards.items() if key.endswith("variant")))
    return found | ({"gamma": wildcards["gamma"]} if wildcards.get("gamma") else {})


def baseline_of(wildcards):
    return wildcards.get("baseline") or re.sub("_(sel|all)$", "", wildcards.method)


def path(pattern, wildcards, changes=None, **others):
    """The file of this pattern that belongs to a job, under further `changes` of settings."""
    names, changes = dict(wildcards.items()) | others, changes_in_path(wildcards) | (changes or {})
    method = names.get("method", "")
    names.setdefault("baseline", re.sub("_(sel|all)$", "", method))
    gamma = method.endswith("_sel") and method not in OWN_BASELINES
    variants = paths.variants(changes, partial(dataset_named, names["dataset"]), with_gamma=gamma)
    return str(pattern).format(**names | variants)


def file_of(pattern, **others):
    """For `input`: a file of a rule whose wildcards are not this rule's."""
    return lambda wildcards: path(pattern, wildcards, **others)


def each_seed(pattern):
    return lambda wildcards: [path(pattern, wildcards, seed=s) for s in dataset(wildcards).seeds]


def each_round(pattern):
    return lambda wildcards: [
        path(pattern, wildcards, round=n + 1) for n in range(dataset(wildcards).rounds)
    ]


def any_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"
