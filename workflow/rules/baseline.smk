# Figure 1, first part: a baseline puts every image into a cluster.


include: "functions/baseline.smk"


METHODS += ["kmeans", "gcd", "simgcd"]
TRAINING_SETTINGS = ("seed", "block_lr", "processes", "precision", *VIEW_SETTINGS)


rule baseline:
    """Train SimGCD or GCD on all images, with the labels that there are."""
    input:
        labels=LABELS,
        start=pretrained_block,
        views=training_views,
        estimate=estimate_for_training,
        changes=changes("baseline"),
    output:
        model=f"{BASELINE}/block.safetensors",
        losses=f"{BASELINE}/losses.parquet",
    log:
        f"{BASELINE}/logs/baseline.log",
    wildcard_constraints:
        baseline="gcd|simgcd",
    conda:
        ENVIRONMENT
    threads: lambda wildcards: 8 * processes(wildcards)
    resources:
        mem_mb=memory(estimates.training_megabytes),
        runtime=minutes(lambda facts: estimates.training_minutes(facts, facts.baseline_epochs)),
        gpu=processes,
    params:
        stage=stage("baseline", "source", "device"),
        settings=settings("baseline_epochs", objective, *TRAINING_SETTINGS),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --start {input.start} --estimate {input.estimate} --after {input.views}"


use rule pretrained as features with:
    input:
        labels=LABELS,
        model=f"{RUN}/block.safetensors",
        views=lambda wildcards: views(wildcards, ["centre"]),
        changes=changes("features"),
    output:
        features=f"{RUN}/features.parquet",
    log:
        f"{RUN}/logs/features.log",
    wildcard_constraints:
        method=TRAINED,
    params:
        stage=rules.pretrained.params.stage,
        settings=settings(cropping, averaged=lambda wildcards: 1),


rule predict:
    """SimGCD: give each image the cluster of its nearest prototype."""
    input:
        labels=LABELS,
        model=f"{RUN}/block.safetensors",
        features=f"{RUN}/features.parquet",
        changes=changes("predict"),
    output:
        predictions=f"{RUN}/predictions.parquet",
    log:
        f"{RUN}/logs/predict.log",
    wildcard_constraints:
        method="simgcd(?:_sel|_all)?",
    conda:
        ENVIRONMENT
    params:
        stage=stage("predict"),
        settings=settings("student_temperature"),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --model {input.model} --features {input.features}"


rule cluster:
    """GCD: semi-supervised k-means. The method kmeans: plain k-means on the pretrained features."""
    input:
        labels=LABELS,
        features=features_of_run,
        selected=held_fixed,
        estimate=estimate,
        changes=changes("cluster"),
    output:
        predictions=f"{RUN}/predictions.parquet",
    log:
        f"{RUN}/logs/cluster.log",
    wildcard_constraints:
        method="kmeans|gcd(?:_sel|_all)?",
    conda:
        ENVIRONMENT
    threads: 8
    params:
        stage=stage("cluster"),
        settings=settings("method", "classes", "seed"),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --features {input.features} --selected {input.selected} --estimate {input.estimate}"


rule adopt:
    """A baseline of the user's own: take its clusters from a file."""
    input:
        labels=LABELS,
        changes=changes("adopt"),
    output:
        predictions=f"{BASELINE}/predictions.parquet",
    log:
        f"{BASELINE}/logs/adopt.log",
    wildcard_constraints:
        baseline=any_of(OWN_BASELINES),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage(
            "adopt", "root", file=lambda w: paths.absolute(dataset(w).baselines[w.baseline])
        ),
        settings=settings("seed", clusters=own_clusters),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"


CLUSTERS = f"{BASELINE}/predictions.parquet"  # of whichever of these rules makes them
