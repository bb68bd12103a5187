# Our own method: group the features, and then start over, round by round, with the surest images.


include: "functions/discover.smk"


METHODS += ["discover", "discover_first"]
DISCOVER = f"{STORE}/discover{{variant}}/seed-{{seed}}"
FIRST = f"{STORE}/discover_first{{variant}}/seed-{{seed}}"  # from the first views alone


rule group:
    """Link neighbours in the whitened features, cut the graph finely, and merge on evidence."""
    input:
        labels=LABELS,
        features=AVERAGED,
        estimate=estimate,
        changes=changes("group"),
    output:
        predictions=f"{DISCOVER}/round-0/predictions.parquet",
        classifier=f"{DISCOVER}/round-0/classifier.safetensors",
    log:
        f"{DISCOVER}/round-0/logs/group.log",
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(lambda facts: facts.size / 2000),
    params:
        stage=stage("group"),
        settings=settings("classes", "seed"),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --features {input.features} --estimate {input.estimate}"


use rule group as group_first with:
    input:
        labels=LABELS,
        features=PRETRAINED,
        estimate=lambda wildcards: [],
        changes=changes("group", rule="group_first"),
    output:
        predictions=f"{FIRST}/predictions.parquet",
        classifier=f"{FIRST}/classifier.safetensors",
    log:
        f"{FIRST}/logs/group.log",


rule adapt:
    """Train the pretrained block on the surest images of each cluster, and group again."""
    input:
        labels=LABELS,
        predictions=lambda w: discover_file("predictions", w, int(w.round) - 1),
        features=AVERAGED,
        mixture=mixture,
        start=pretrained_block,
        views=training_views,
        estimate=estimate,
        changes=changes("adapt"),
    output:
        selection=f"{DISCOVER}/round-{{round}}/selection.parquet",
        model=f"{DISCOVER}/round-{{round}}/model.safetensors",
        losses=f"{DISCOVER}/round-{{round}}/losses.parquet",
        features=f"{DISCOVER}/round-{{round}}/features.parquet",
        predictions=f"{DISCOVER}/round-{{round}}/predictions.parquet",
        classifier=f"{DISCOVER}/round-{{round}}/classifier.safetensors",
    log:
        f"{DISCOVER}/round-{{round}}/logs/adapt.log",
    group:
        "adapting"
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        mem_mb=memory(lambda facts: 6000 + facts.size / 40),
        runtime=minutes(estimates.adapting_minutes, steps=lambda facts: facts.discover_rounds),
        gpu=1,
    params:
        stage=stage("adapt", "source", "device"),
        settings=settings("discover_rounds", "round", "classes", "averaged", "seed", *VIEW_SETTINGS),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --predictions {input.predictions} --features {input.features} --start {input.start}"
        " --mixture {input.mixture} --estimate {input.estimate} --after {input.views}"


rule conclude:
    """Give the last round's files the names that every method's files have."""
    input:
        files=of_last_round("predictions", "features", "classifier"),
        changes=changes("conclude"),
    output:
        predictions=f"{DISCOVER}/predictions.parquet",
        features=f"{DISCOVER}/features.parquet",
        classifier=f"{DISCOVER}/classifier.safetensors",
    log:
        f"{DISCOVER}/logs/conclude.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("conclude"),
        settings=settings("discover_rounds", "flip"),
    shell:
        "{params.stage} --settings {params.settings:q} --files {input.files}"


use rule conclude as conclude_block with:
    input:
        files=of_last_round("model"),
        changes=changes("conclude", rule="conclude_block"),
    output:
        block=f"{DISCOVER}/block.safetensors",
    log:
        f"{DISCOVER}/logs/conclude_block.log",
    params:
        stage=stage("conclude", step=lambda wildcards: "conclude_block"),
        settings=settings("discover_rounds", "flip"),


rule report_card:
    """List, for each known class, how often its held-back labels got their right name."""
    input:
        classifier=rules.conclude.output.classifier,
        changes=changes("report_card"),
    output:
        f"{DISCOVER}/report_card.parquet",
    log:
        f"{DISCOVER}/logs/report_card.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("report_card"),
        settings=settings(),
    shell:
        "{params.stage} --classifier {input.classifier}"
