# From image files to their features. All methods share these steps.


include: "functions/data.smk"


with stop_on_mistake():
    CHOSEN = backbone_of(project.settings)
    BACKBONE = paths.backbone_folder(CHOSEN.key, CHOSEN.image_size)


checkpoint download:
    """Fetch an absent benchmark. The other jobs are planned once it is there."""
    input:
        changes=lambda wildcards: changes_if(project.must_download(wildcards.dataset)),
    output:
        f"{DATA}/downloaded",
    log:
        f"{DATA}/logs/download.log",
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
        vit=f"{BACKBONE}/vit.safetensors",
        block=f"{BACKBONE}/model.safetensors",
    log:
        f"{BACKBONE}/logs/backbone.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("backbone", file=lambda wildcards: CHOSEN.weights),
        settings=settings("backbone", "image_size", weights_and_rounding),
    shell:
        "{params.stage} --settings {params.settings:q}"


rule images:
    """List the distinct images, and check that each decodes."""
    input:
        changes=changes("images"),
    output:
        images=f"{DATA}/images.parquet",
    log:
        f"{DATA}/logs/images.log",
    conda:
        ENVIRONMENT
    threads: 4
    params:
        stage=stage("images", "location"),
        settings=settings(data=fingerprints("images")),
    shell:
        "{params.stage} --settings {params.settings:q}"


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
        settings=settings("layout", "hide", "split_seed", data=fingerprints("labels")),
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


rule bank:
    """Run all blocks of the ViT but the last on each crop, and store the tokens in the bank."""
    input:
        images=file_of(rules.images.output.images),
        vit=rules.backbone.output.vit,
        changes=bank_changes,
    output:
        ready=f"{DATA}/bank/{{crops}}-{{part}}/ready",
    log:
        f"{DATA}/bank/{{crops}}-{{part}}/logs/bank.log",
    wildcard_constraints:
        crops="centre|other",
        part="[0-9]+",
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        mem_mb=memory(estimates.network_megabytes),
        runtime=minutes(estimates.bank_minutes),
        gpu=1,
    params:
        stage=stage("bank", "bank", "root", "device"),
        settings=settings("backbone_key", "cropper", "bank_name", "part", bank_part),
    shell:
        "{params.stage} --settings {params.settings:q} --images {input.images} --vit {input.vit}"


VIEW_SETTINGS = ("cropper", "flip", "views", "window_gb")
PRETRAINED = "results/{dataset}/pretrained/features.parquet"
AVERAGED = "results/{dataset}/pretrained/averaged/features.parquet"
MODELS = rf"pretrained|pretrained/averaged|{TRAINED}{VARIANT}/seed-[0-9]+"


rule features:
    """Extract a model's feature of each image: of its centre crop, or the mean over a few views."""
    input:
        labels=rules.labels.output.labels,
        model=model_file,
        views=lambda w: views(w) if views_averaged(w) > 1 else views(w, ["centre"]),
        changes=changes("features"),
    output:
        features=f"{DATA}/{{model}}/features.parquet",
    log:
        f"{DATA}/{{model}}/logs/features.log",
    wildcard_constraints:
        model=MODELS,
    conda:
        ENVIRONMENT
    threads: 4
    params:
        stage=stage("features", "source"),
        settings=settings("cropper", averaged=views_averaged),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --model {input.model} --after {input.views}"


ruleorder: embeddings > features_job > features


rule embeddings:
    """A dataset of embeddings brings its features with it."""
    input:
        labels=rules.labels.output.labels,
        changes=changes("embeddings"),
    output:
        features=f"{DATA}/{{model}}/features.parquet",
    log:
        f"{DATA}/{{model}}/logs/embeddings.log",
    wildcard_constraints:
        dataset=any_of(EMBEDDED),
        model="pretrained|pretrained/averaged",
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
        labels=rules.labels.output.labels,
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
