# Figure 1, second part: score, select, train a selector, and again with the selector's features.


include: "functions/selection.smk"


METHODS += ["gcd_sel", "simgcd_sel"]


rule score:
    """Eq. 6 to 8: how well does each image's cluster agree with those of its nearest neighbours?"""
    input:
        predictions=file_of(CLUSTERS),
        features=lambda wildcards: of_round_before("features", wildcards, PRETRAINED),
        estimate=estimate,
        changes=changes("score"),
    output:
        scores=f"{ROUND}/scores.parquet",
    log:
        f"{ROUND}/logs/score.log",
    group:
        "rounds"
    conda:
        ENVIRONMENT
    threads: lambda wildcards: 8 if wildcards.dataset in project.large else 1
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(estimates.search_minutes, steps_of_rounds, start=2),
        gpu=1,
    params:
        stage=stage("score", device=searching_device),
        settings=settings(neighbours=neighbours),
    shell:
        "{params.stage} --settings {params.settings:q} --predictions {input.predictions}"
        " --features {input.features} --estimate {input.estimate}"


rule select:
    """Take the omega cleanest images of each new cluster. The quantile gamma sets omega."""
    input:
        labels=LABELS,
        scores=file_of(rules.score.output.scores),
        first=first_summary,
        estimate=estimate,
        changes=changes("select"),
    output:
        selection=f"{ROUND}/selection.parquet",
        summary=f"{ROUND}/selection.json",
    log:
        f"{ROUND}/logs/select.log",
    group:
        "rounds"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(lambda facts: facts.size / 50_000, steps_of_rounds, start=2),
        gpu=1,  # as the others of its group, whose partition may insist on one
    params:
        stage=stage("select"),
        settings=settings("gamma", "constrained", classes=clusters_to_select_from),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --scores {input.scores} --first {input.first} --estimate {input.estimate}"


rule round:
    """Eq. 9 to 11: train the selector on the selection with SupCon + CE, and extract features."""
    input:
        labels=LABELS,
        selection=rules.select.output.selection,
        summary=rules.select.output.summary,
        start=lambda wildcards: of_round_before("model", wildcards, pretrained_block),
        views=training_views,
        estimate=estimate,
        changes=changes("round"),
    output:
        model=f"{ROUND}/model.safetensors",
        features=f"{ROUND}/features.parquet",
        losses=f"{ROUND}/losses.parquet",
    log:
        f"{ROUND}/logs/round.log",
    group:
        "rounds"
    conda:
        ENVIRONMENT
    threads: lambda wildcards: 8 * processes(wildcards)
    resources:
        mem_mb=memory(estimates.training_megabytes),
        runtime=minutes(estimates.round_minutes, steps_of_rounds),
        gpu=processes,
    params:
        stage=stage("round", "source", "device"),
        settings=settings(
            "round",
            "round_epochs",
            "round_loss",
            *TRAINING_SETTINGS,
            classes=clusters_to_select_from,
            tuning=tuning_of("selector"),
        ),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --selection {input.selection} --summary {input.summary} --start {input.start}"
        " --estimate {input.estimate} --after {input.views}"


rule validate:
    """Judge the round: how well do its features cluster held-out images of the old classes?"""
    input:
        labels=LABELS,
        features=rules.round.output.features,
        changes=changes("validate"),
    output:
        validation=f"{ROUND}/validation.json",
    log:
        f"{ROUND}/logs/validate.log",
    conda:
        ENVIRONMENT
    params:
        stage=stage("validate"),
        settings=settings("seed"),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --features {input.features}"


rule choose:
    """Keep the selection of the round that validates best."""
    input:
        predictions=file_of(CLUSTERS),
        selections=each_round(rules.select.output.selection),
        summaries=each_round(rules.select.output.summary),
        validations=each_round(rules.validate.output.validation),
        changes=changes("choose"),
    output:
        selected=f"{RUN}/selected.parquet",
        selections=f"{RUN}/selections.parquet",
        rounds=f"{RUN}/rounds.parquet",
    log:
        f"{RUN}/logs/choose.log",
    wildcard_constraints:
        method=f"(?:{BASELINES})_sel",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("choose"),
        settings=settings("rounds", "strategy", "seed", "from_round"),
    shell:
        "{params.stage} --settings {params.settings:q} --predictions {input.predictions}"
        " --selections {input.selections} --summaries {input.summaries}"
        " --validations {input.validations}"
