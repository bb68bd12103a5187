# The paper's tables and its Figure 2. Their rows are listed in src/startover/runs/experiments.py.


include: "functions/paper.smk"


rule time_search:
    """For Table 7: time one search for every image's neighbours."""
    input:
        labels=LABELS,
        features=PRETRAINED,
        estimate=estimate,
        changes=changes("time_search"),
    output:
        timing=f"{STORE}/pretrained{{variant}}/search.json",
    log:
        f"{STORE}/pretrained{{variant}}/logs/time_search.log",
    conda:
        ENVIRONMENT
    threads: 8
    resources:
        mem_mb=memory(estimates.features_megabytes),
        runtime=minutes(estimates.search_minutes),
        gpu=1,
    params:
        stage=stage("time_search"),
        settings=settings("backbone", "neighbours", "device"),
    shell:
        "{params.stage} --settings {params.settings:q} --labels {input.labels}"
        " --features {input.features} --estimate {input.estimate}"


rule tabulate:
    """Show an experiment as CSV, Markdown and a plot, beside the published figures."""
    input:
        results=lambda wildcards: [row["file"] for row in table_rows(wildcards)],
        changes=changes("tabulate"),
    output:
        multiext(f"{paths.PAPER}/{{table}}", ".csv", ".md", ".png"),
    log:
        f"{paths.PAPER}/logs/{{table}}.log",
    wildcard_constraints:
        table=r"\w+",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("tabulate", step=lambda wildcards: wildcards.table),
        settings=settings("table", table_look),
    shell:
        "{params.stage} --settings {params.settings:q} --results {input.results}"


# `snakemake table3` stands for results/_paper/table3.md.
for experiment in EXPERIMENTS:

    rule:
        name:
            experiment
        input:
            f"{paths.PAPER}/{experiment}.md",
