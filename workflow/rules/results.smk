# All seeds together: a method's tables, its accuracy, its report and its model.


include: "functions/results.smk"


rule collect:
    """Gather the seeds' predictions and losses, and list the steps that led to them."""
    input:
        manifest=MANIFEST,
        predictions=predictions_of_seeds,
        changes=changes("collect"),
    output:
        predictions=f"{RESULT}/predictions.parquet",
        losses=f"{RESULT}/losses.parquet",
        steps=f"{RESULT}/steps.parquet",
    log:
        f"{RESULT}/logs/collect.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("collect"),
        settings=settings("seeds"),
    shell:
        "{params.stage} --settings {params.settings:q} --manifest {input.manifest}"
        " --predictions {input.predictions}"


rule collect_rounds:
    """Gather the seeds' selections, and export the pseudo-labelled sets."""
    input:
        manifest=MANIFEST,
        selected=each_seed(rules.choose.output.selected),
        selections=each_seed(rules.choose.output.selections),
        rounds=each_seed(rules.choose.output.rounds),
        changes=changes("collect_rounds"),
    output:
        [f"{RESULT}/{name}" for name in SELECTION_FILES],
    log:
        f"{RESULT}/logs/collect_rounds.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("collect_rounds"),
        settings=settings("seeds"),
    shell:
        "{params.stage} --settings {params.settings:q} --manifest {input.manifest}"
        " --selected {input.selected} --selections {input.selections} --rounds {input.rounds}"


rule collect_scores:
    """Gather every seed's and round's scores."""
    input:
        manifest=MANIFEST,
        scores=lambda w: [
            path(rules.score.output.scores, w, seed=seed, round=number + 1)
            for seed in dataset(w).seeds
            for number in range(dataset(w).rounds)
        ],
        changes=changes("collect_scores"),
    output:
        scores=f"{RESULT}/scores.parquet",
    log:
        f"{RESULT}/logs/collect_scores.log",
    wildcard_constraints:
        method=f"(?:{BASELINES})_sel",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("collect_scores"),
        settings=settings("seeds", "rounds"),
    shell:
        "{params.stage} --settings {params.settings:q} --manifest {input.manifest}"
        " --scores {input.scores}"


rule collect_features:
    """Gather the features that each seed's predictions come from."""
    input:
        features=lambda w: list({features_of_run(w, seed=s): s for s in dataset(w).seeds}),
        changes=changes("collect_features"),
    output:
        features=f"{RESULT}/features.parquet",
    log:
        f"{RESULT}/logs/collect_features.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("collect_features"),
        settings=settings("seeds"),
    shell:
        "{params.stage} --settings {params.settings:q} --features {input.features}"


rule export_features:
    """Write the first seed's features as a dataset of embeddings."""
    input:
        manifest=MANIFEST,
        features=lambda wildcards: features_of_run(wildcards, seed=first_seed(wildcards)),
        changes=changes("export_features"),
    output:
        embeddings=f"{RESULT}/embeddings.parquet",
    log:
        f"{RESULT}/logs/export_features.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("export_features"),
        settings=settings(),
    shell:
        "{params.stage} --manifest {input.manifest} --features {input.features}"


rule classify:
    """Sort the test split with a seed's final model."""
    input:
        images=lambda wildcards: images_of(wildcards, "test"),
        predictions=predictions_of_seed,
        features=features_of_run,
        model=final_block,
        start=blended_block,
        mixture=mixture,
        classifier=final_classifier,
        views=lambda w: [] if dataset(w).embedded else views(w, ["test"]),
        changes=changes("classify"),
    output:
        predictions=f"{RUN}/test_predictions.parquet",
    log:
        f"{RUN}/logs/classify.log",
    conda:
        ENVIRONMENT
    threads: 4
    params:
        stage=stage("classify", "location", "source"),
        settings=settings(cropping),
    shell:
        "{params.stage} --settings {params.settings:q} --images {input.images}"
        " --predictions {input.predictions} --features {input.features} --model {input.model}"
        " --start {input.start} --classifier {input.classifier} --mixture {input.mixture}"
        " --after {input.views}"


rule evaluate:
    """Compare the predictions with the hidden labels, under one matching of clusters to classes."""
    input:
        manifest=MANIFEST,
        truth=hidden_labels,
        predictions=rules.collect.output.predictions,
        tested=tested_seeds,
        selections=if_selecting("selections.parquet"),
        rounds=if_selecting("rounds.parquet"),
        changes=changes("evaluate"),
    output:
        accuracy=f"{RESULT}/acc.json",
    log:
        f"{RESULT}/logs/evaluate.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("evaluate"),
        settings=settings("seeds", about=about),
    shell:
        "{params.stage} --settings {params.settings:q} --manifest {input.manifest}"
        " --truth {input.truth} --predictions {input.predictions} --tested {input.tested}"
        " --selections {input.selections} --rounds {input.rounds}"


rule evaluate_selection:
    """Say which of the selected images were right, round by round."""
    input:
        manifest=MANIFEST,
        truth=hidden_labels,
        selections=f"{RESULT}/selections.parquet",
        rounds=f"{RESULT}/rounds.parquet",
        changes=changes("evaluate_selection"),
    output:
        f"{RESULT}/selection_truth.parquet",
    log:
        f"{RESULT}/logs/evaluate_selection.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("evaluate_selection"),
        settings=settings(),
    shell:
        "{params.stage} --manifest {input.manifest} --truth {input.truth}"
        " --selections {input.selections} --rounds {input.rounds}"


rule number:
    """For `startover run`: let the first seed's clusters keep the numbers that they had before."""
    input:
        labels=LABELS,
        predictions=predictions_of_seed,
        estimate=lambda wildcards: (
            [] if wildcards.method == "discover_first" else estimate(wildcards)
        ),
        changes=changes("number"),
    output:
        numbers=f"{RUN}/numbers.json",
    log:
        f"{RUN}/logs/number.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("number", memory=lambda wildcards: paths.cluster_memory(wildcards.dataset)),
        settings=settings("classes", "embedded"),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --predictions {input.predictions} --estimate {input.estimate}"


rule report:
    """Draw the first seed's clusters, rounds and training as one HTML file."""
    input:
        manifest=MANIFEST,
        unreadable=file_of(rules.manifest.output.unreadable),
        truth=lambda w: hidden_labels(w) if dataset(w).survey.has_truth else [],
        pretrained=PRETRAINED,
        features=lambda w: features_of_run(w, seed=first_seed(w)),
        predictions=rules.collect.output.predictions,
        losses=rules.collect.output.losses,
        classifier=lambda w: final_classifier(w, seed=first_seed(w)),
        before=predictions_before_retraining,
        selections=if_selecting("selections.parquet"),
        rounds=if_selecting("rounds.parquet"),
        numbers=lambda w: kept_numbers(w, seed=first_seed(w)),
        changes=changes("report"),
    output:
        report(f"{RESULT}/report.html", category="{dataset}"),
    log:
        f"{RESULT}/logs/report.log",
    conda:
        ENVIRONMENT
    threads: 4
    params:
        stage=stage("report"),
        settings=settings("cropper", "embedded", about=lambda w: about(w) | {"seed": first_seed(w)}),
    shell:
        "{params.stage} --settings {params.settings:q} --manifest {input.manifest}"
        " --unreadable {input.unreadable} --truth {input.truth} --pretrained {input.pretrained}"
        " --features {input.features} --predictions {input.predictions} --losses {input.losses}"
        " --before {input.before} --selections {input.selections} --rounds {input.rounds}"
        " --numbers {input.numbers} --classifier {input.classifier}"


rule pack:
    """Write a seed's model as one file, which timm loads, and which predicts without any other."""
    input:
        labels=LABELS,
        vit=packed_vit,
        model=final_block,
        start=blended_block,
        mixture=mixture,
        classifier=final_classifier,
        numbers=kept_numbers,
        changes=changes("pack"),
    output:
        model=f"{RUN}/model.safetensors",
    log:
        f"{RUN}/logs/pack.log",
    wildcard_constraints:
        method=WITH_MODEL,
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("pack"),
        settings=settings("cropper", "banked", of_classifier, version=lambda w: PORTABLE_VERSION),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels} --vit {input.vit}"
        " --model {input.model} --start {input.start} --classifier {input.classifier}"
        " --mixture {input.mixture} --numbers {input.numbers}"
