rule time_search:
    """Time one neighbour search."""
    input:
        inputs("time_search"),
    output:
        outputs("time_search"),
    log:
        log_file("time_search"),
    conda:
        ENVIRONMENT
    threads: cores("time_search")
    resources:
        mem_mb=memory("time_search"),
        runtime=minutes("time_search"),
        gpu=gpus("time_search"),
    params:
        command=command("time_search"),
    shell:
        "{params.command}"


rule tabulate:
    """Show an experiment as CSV, Markdown and a plot."""
    input:
        inputs("tabulate"),
    output:
        outputs("tabulate"),
    log:
        log_file("tabulate"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=4000,
        runtime=120,
    params:
        command=command("tabulate"),
    shell:
        "{params.command}"


# `snakemake table3` stands for results/_paper/table3.md, which renews the CSV file and the plot.
for experiment in EXPERIMENTS:

    rule:
        name:
            experiment
        input:
            f"results/{PAPER}/{experiment}.md",
