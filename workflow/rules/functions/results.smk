# The input functions of ../results.smk.

from startover.io.files import PORTABLE_VERSION
from startover.runs.publishing import SELECTION_FILES


def selects(wildcards):
    return wildcards.method.endswith(("_sel", "_all")) and wildcards.method not in OWN_BASELINES


def predictions_of_seed(wildcards, **seed):
    return path(f"{RUN}/predictions.parquet", wildcards, **seed)


def predictions_of_seeds(wildcards):
    return [predictions_of_seed(wildcards, seed=seed) for seed in dataset(wildcards).seeds]


def tested_seeds(wildcards):
    """Of a method that was added, or of a user's own, it is not known how it sorts further images."""
    known = re.fullmatch(f"kmeans|{WITH_MODEL}", wildcards.method)
    tested = known and dataset(wildcards).survey.tests
    return each_seed(rules.classify.output.predictions)(wildcards) if tested else []


def if_selecting(name):
    return lambda w: [f"{RESULT}/{name}".format(**w)] if selects(w) else []


@stop_on_mistake()
def hidden_labels(wildcards):
    facts = dataset(wildcards)
    if not facts.survey.is_scored:
        raise UserError(
            f"{facts.path} has no hidden labels (a column named truth), so there is no accuracy. "
            f"Ask for results/{facts.name}/{wildcards.method}/predictions.parquet instead."
        )
    return path(rules.manifest.output.truth, wildcards)


def about(wildcards):
    facts = dataset(wildcards)
    found = {"dataset": facts.name, "method": wildcards.method, "benchmark": facts.benchmark}
    return found | {"subset": facts.survey.shortfall}


def first_seed(wildcards):
    return dataset(wildcards).seeds[0]


def predictions_before_retraining(wildcards):
    seed = first_seed(wildcards)
    if blended_block(wildcards):
        return [discover_file("predictions", wildcards, 0, seed=seed)]
    return [path(CLUSTERS, wildcards, seed=seed)] if selects(wildcards) else []


def final_block(wildcards):
    if re.fullmatch(TRAINED, wildcards.method) or blended_block(wildcards):
        return path(f"{RUN}/block.safetensors", wildcards)
    return [] if dataset(wildcards).embedded else pretrained_block(wildcards)


def blended_block(wildcards):
    trained = wildcards.method == "discover" and dataset(wildcards).discover_rounds
    return [pretrained_block(wildcards)] if trained else []


def packed_vit(wildcards):
    """timm cannot load blocks of 8 bits, so the paper's methods get the exact ones."""
    exact = {} if wildcards.method == "discover" else {"int8": False}
    return [] if dataset(wildcards).embedded else [whole_vit(wildcards, exact)]


def of_classifier(wildcards):
    names = {"discover": ["averaged"], "simgcd": ["student_temperature"], "gcd": []}
    return values(wildcards, names[baseline_of(wildcards)], {})


def final_classifier(wildcards, **seed):
    """SimGCD's is part of its block's file."""
    own = wildcards.method in ("discover", "discover_first")
    return [path(f"{RUN}/classifier.safetensors", wildcards, **seed)] if own else []


def kept_numbers(wildcards, **seed):
    """Only the first seed's clusters are numbered."""
    first = str(project.settings.seeds[0]) == str(seed.get("seed", wildcards.get("seed")))
    kept = first and baseline_of(wildcards) != "gcd"
    kept = kept and os.path.exists(paths.cluster_memory(wildcards.dataset))
    return [path(rules.number.output.numbers, wildcards, **seed)] if kept else []
