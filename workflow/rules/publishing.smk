# The configured result at its fixed paths, such as results/cub/simgcd_sel/acc.json; and cleaning.


include: "functions/publishing.smk"


ON_REQUEST = ["scores.parquet", "features.parquet", "report.html", "model.safetensors"]
ON_REQUEST += ["embeddings.parquet"]


rule publish:
    """Copy the result of the configured settings to the method's own folder."""
    input:
        originals=originals,
        changes=shown_changes,
    output:
        f"{DATA}/{{method}}/{{file}}",
    log:
        f"{DATA}/{{method}}/logs/publish-{{file}}.log",
    wildcard_constraints:
        file=r"[^/]+\.[^/]+",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("publish", shown=files_of_method, step=lambda w: f"publish-{w.file}"),
    shell:
        "{params.stage} --originals {input.originals}"


rule clean:
    """Delete the banks, backbones and folders of earlier versions that no present result needs."""
    log:
        "results/logs/clean.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("clean", config=lambda wildcards: project.settings.model_dump()),
    shell:
        "{params.stage}"
