# Figure 1, last part: start over. `features`, and `predict` or `cluster`, then follow as before.


include: "functions/retraining.smk"


METHODS += ["gcd_all", "simgcd_all"]


rule sample:
    """For the methods gcd_all and simgcd_all: select every member of the new clusters."""
    input:
        labels=LABELS,
        predictions=file_of(CLUSTERS),
        changes=changes("sample"),
    output:
        selected=f"{RUN}/selected.parquet",
        selections=f"{RUN}/selections.parquet",
        rounds=f"{RUN}/rounds.parquet",
    log:
        f"{RUN}/logs/sample.log",
    wildcard_constraints:
        method="(?:sim)?gcd_all",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("sample"),
        settings=settings(clusters=clusters_to_select_from),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --predictions {input.predictions}"


rule retrain:
    """Train the baseline again from the pretrained weights, with the selected images as labelled."""
    input:
        labels=LABELS,
        selected=file_of(f"{RUN}/selected.parquet"),
        start=pretrained_block,
        views=training_views,
        estimate=estimate_for_training,
        reusable=best_rounds_model,
        changes=changes("retrain"),
    output:
        model=f"{RUN}/block.safetensors",
        losses=f"{RUN}/losses.parquet",
    log:
        f"{RUN}/logs/retrain.log",
    wildcard_constraints:
        method="(?:sim)?gcd_(?:sel|all)",
    conda:
        ENVIRONMENT
    threads: lambda wildcards: 8 * processes(wildcards)
    resources:
        mem_mb=memory(estimates.training_megabytes),
        runtime=minutes(lambda facts: estimates.training_minutes(facts, facts.retrain_epochs)),
        gpu=processes,
    params:
        stage=stage("retrain", "source", "device"),
        settings=settings("retrain_epochs", objective, *TRAINING_SETTINGS),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --selected {input.selected} --start {input.start} --estimate {input.estimate}"
        " --reusable {input.reusable} --after {input.views}"
