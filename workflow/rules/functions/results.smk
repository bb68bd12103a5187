# The input functions of ../results.smk.


def selects(wildcards):
    return wildcards.method.endswith(("_sel", "_all")) and wildcards.method not in OWN_BASELINES


def predictions_of_seeds(wildcards):
    facts = dataset(wildcards)
    if wildcards.method != "discover":
        return each_seed(f"{RUN}/predictions.parquet")(wildcards)
    return [
        discover_file("predictions", wildcards, facts.discover_rounds, seed=s) for s in facts.seeds
    ]


def of_discover(*names):
    return lambda w: values(w, names, {}) if w.method == "discover" else {}


def if_selecting(name):
    return lambda w: [f"{RESULT}/{name}".format(**w)] if selects(w) else []


@stop_on_mistake()
def hidden_labels(wildcards):
    facts = dataset(wildcards)
    if not facts.survey.has_truth:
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
    if wildcards.method == "discover" and dataset(wildcards).discover_rounds:
        return [discover_file("predictions", wildcards, 0, seed=seed)]
    return [path(CLUSTERS, wildcards, seed=seed)] if selects(wildcards) else []


def final_model(wildcards):
    seed, rounds = first_seed(wildcards), dataset(wildcards).discover_rounds
    if dataset(wildcards).embedded and wildcards.method == "discover":
        return []
    if wildcards.method != "discover":
        return path(f"{RUN}/model.safetensors", wildcards, seed=seed)
    return (
        discover_file("model", wildcards, rounds, seed=seed)
        if rounds
        else rules.backbone.output.block
    )


def blended_block(wildcards):
    trained = wildcards.method == "discover" and dataset(wildcards).discover_rounds
    return [rules.backbone.output.block] if trained else []


def of_classifier(wildcards):
    name = "averaged" if wildcards.method == "discover" else "student_temperature"
    return values(wildcards, [name], {})


def final_classifier(wildcards):
    """SimGCD's is part of its model."""
    seed, rounds = first_seed(wildcards), dataset(wildcards).discover_rounds
    own = wildcards.method == "discover"
    return [discover_file("classifier", wildcards, rounds, seed=seed)] if own else []


def kept_numbers(wildcards):
    kept = os.path.exists(paths.cluster_memory(wildcards.dataset))
    return [path(rules.number.output.numbers, wildcards)] if kept else []
