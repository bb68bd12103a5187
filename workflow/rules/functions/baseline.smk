# The input functions of ../baseline.smk.

from startover.tuning import USED


def objective(wildcards):
    """GCD has no classifier, and so needs neither the number of classes nor an entropy weight."""
    names = ("classes", "entropy_weight") if baseline_of(wildcards) == "simgcd" else ()
    return values(
        wildcards, names, {"baseline": baseline_of, "tuning": tuning_of(baseline_of(wildcards))}
    )


def tuning_of(objective):
    return lambda wildcards: values(wildcards, USED[objective], {})


def estimate_for_training(wildcards):
    return estimate(wildcards) if baseline_of(wildcards) == "simgcd" else []


def processes(wildcards):
    return dataset(wildcards).processes


def features_of_run(wildcards, **seed):
    """Those that a method's predictions come from."""
    if re.fullmatch(WITH_MODEL, wildcards.method):
        return path(f"{RUN}/features.parquet", wildcards, **seed)
    return PRETRAINED(wildcards)


def held_fixed(wildcards):
    retrained = wildcards.method in ("gcd_sel", "gcd_all")
    return [path(f"{RUN}/selected.parquet", wildcards)] if retrained else []


@stop_on_mistake()
def own_clusters(wildcards):
    return project.own_clusters(dataset(wildcards), baseline_of(wildcards), int(wildcards.seed))
