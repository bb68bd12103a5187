# From image files to their features. All methods share these steps.


include: "functions/data.smk"


checkpoint download:
    """Fetch an absent benchmark. The other jobs are planned once it is there."""
    input:
        changes=lambda wildcards: changes_if(project.must_download(wildcards.dataset)),
    output:
        f"{STORE}/downloaded",
    log:
        f"{STORE}/logs/download.log",
    localrule: True  # compute nodes may have no network
    conda:
        ENVIRONMENT
    params:
        stage=stage("download", download_source),
    shell:
        "{params.stage}"


rule backbone:
    """Download the pretrained ViT, and set its last block apart for training."""
    input:
        changes=changes("backbone"),
    output:
        vit=f"{paths.BACKBONES}/{{backbone}}/vit.safetensors",
        block=f"{paths.BACKBONES}/{{backbone}}/model.safetensors",
    log:
        f"{paths.BACKBONES}/{{backbone}}/logs/backbone.log",
    wildcard_constraints:
        backbone="[^/]+",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("backbone", file=lambda wildcards: chosen_backbone(wildcards).weights),
        settings=settings(backbone_settings),
    shell:
        "{params.stage} --settings {params.settings:q}"


rule images:
    """List the distinct images, and check that each decodes."""
    input:
        changes=changes("images"),
    output:
        images=f"{STORE}/images.parquet",
    log:
        f"{STORE}/logs/images.log",
    conda:
        ENVIRONMENT
    threads: 4
    params:
        stage=stage("images", "location"),
        settings=settings(data=fingerprints("images")),
    shell:
        "{params.stage} --settings {params.settings:q}"


use rule images as test_images with:
    input:
        changes=changes("images", rule="test_images"),
    output:
        images=f"{STORE}/test/images.parquet",
    log:
        f"{STORE}/test/logs/images.log",
    params:
        stage=rules.images.params.stage,
        settings=settings(data=fingerprints("tests"), test=lambda wildcards: True),


rule labels:
    """Write all that training may know: each image's split and visible label."""
    input:
        changes=changes("labels"),
    output:
        labels=f"{DATA}/labels.parquet",
    log:
        f"{DATA}/logs/labels.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("labels", "location"),
        settings=settings("layout", drawn_split, data=fingerprints("labels")),
    shell:
        "{params.stage} --settings {params.settings:q}"


rule manifest:
    """Write the paths and the hidden labels. No training depends on this rule."""
    input:
        changes=changes("manifest"),
    output:
        manifest=f"{DATA}/manifest.parquet",
        unreadable=f"{DATA}/unreadable.parquet",
        truth=f"{DATA}/truth.parquet",
    log:
        f"{DATA}/logs/manifest.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("manifest", "location"),
        settings=settings(data=fingerprints("labels", "paths", "skipped", "truth")),
    shell:
        "{params.stage} --settings {params.settings:q}"


LABELS, MANIFEST = file_of(rules.labels.output.labels), file_of(rules.manifest.output.manifest)


rule bank:
    """Run all blocks of the ViT but the last on each crop, and store the tokens in the bank."""
    input:
        images=lambda wildcards: images_of(wildcards, wildcards.crops),
        vit=whole_vit,
        before=lambda w: views(w, ["centre"]) if w.crops == "test" else [],
        changes=changes("bank"),
    output:
        ready=f"{STORE}/bank{{variant}}/{{crops}}-{{part}}/ready",
    log:
        f"{STORE}/bank{{variant}}/{{crops}}-{{part}}/logs/bank.log",
    wildcard_constraints:
        crops="centre|other|test",
        part="[0-9]+",
    group:
        bank_group
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        mem_mb=memory(estimates.network_megabytes),
        runtime=minutes(estimates.bank_minutes, steps=lambda facts: 2),
        gpu=1,
    params:
        stage=stage("bank", "bank", "root", "device"),
        settings=settings("backbone_key", "cropper", "bank_name", "part", bank_part),
    shell:
        "{params.stage} --settings {params.settings:q} --images {input.images} --vit {input.vit}"
        " --after {input.before}"


VIEW_SETTINGS = (cropping, "flip", "views", "window_gb")
UNTRAINED = f"{STORE}/pretrained{{variant}}{{averaged}}"
PRETRAINED = file_of(f"{UNTRAINED}/features.parquet", averaged="")
AVERAGED = averaged_features


rule pretrained:
    """Extract the backbone's feature of each image: of its first view, or the mean of a few views."""
    input:
        labels=LABELS,
        model=pretrained_block,
        views=lambda w: views(w) if views_averaged(w) > 1 else views(w, ["centre"]),
        changes=changes("features", rule="pretrained"),
    output:
        features=f"{UNTRAINED}/features.parquet",
    log:
        f"{UNTRAINED}/logs/features.log",
    wildcard_constraints:
        averaged="(?:/averaged)?",
    conda:
        ENVIRONMENT
    threads: 4
    params:
        stage=stage("features", "source"),
        settings=settings(cropping, averaged=views_averaged),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --model {input.model} --after {input.views}"


rule mix:
    """As `pretrained` for a few views, with as much of the earlier layers as the labels call for."""
    input:
        labels=LABELS,
        model=pretrained_block,
        views=views,
        changes=changes("mix"),
    output:
        features=f"{STORE}/pretrained{{variant}}/mixed/features.parquet",
        mixture=f"{STORE}/pretrained{{variant}}/mixed/mixture.safetensors",
    log:
        f"{STORE}/pretrained{{variant}}/mixed/logs/mix.log",
    conda:
        ENVIRONMENT
    threads: 4
    params:
        stage=stage("mix", "source"),
        settings=settings(cropping, "averaged"),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --model {input.model} --after {input.views}"


rule embeddings:
    """A dataset of embeddings brings its features with it."""
    input:
        labels=LABELS,
        changes=changes("embeddings"),
    output:
        features=f"{UNTRAINED}/features.parquet",
    log:
        f"{UNTRAINED}/logs/embeddings.log",
    wildcard_constraints:
        dataset=any_of(EMBEDDED),
        averaged="(?:/averaged)?",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("embeddings", "location"),
        settings=settings(),
    shell:
        "{params.stage} --labels {input.labels}"


rule count:
    """Estimate the number of classes, old plus new."""
    input:
        labels=LABELS,
        features=AVERAGED,
        changes=changes("count"),
    output:
        estimate=f"{DATA}/count.json",
        candidates=f"{DATA}/counts.parquet",
    log:
        f"{DATA}/logs/count.log",
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(lambda facts: facts.size / 2000),
    params:
        stage=stage("count"),
        settings=settings(),
    shell:
        "{params.stage} --labels {input.labels} --features {input.features}"
