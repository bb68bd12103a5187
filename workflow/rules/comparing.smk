# Any methods over any grid of settings and datasets, as one table.


include: "functions/comparing.smk"


rule compare:
    """Compare what the setting `compare` lists."""
    input:
        lambda wildcards: f"{paths.TABLES}/{grid().table(grid_rows())}.tex",


rule tabulate_grid:
    input:
        results=grid_results,
        changes=changes("compare", rule="tabulate_grid"),
    output:
        multiext(f"{paths.TABLES}/{{table}}", ".csv", ".md", ".tex"),
    log:
        f"{paths.TABLES}/logs/{{table}}.log",
    wildcard_constraints:
        table=r"[\w+-]+",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("compare", step=lambda w: w.table, described=lambda w: described(grid_look(w))),
        settings=settings("table", rows=lambda wildcards: digest(grid_look(wildcards))),
    shell:
        "{params.stage} --settings {params.settings:q} --results {input.results}"
