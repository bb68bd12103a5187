rule collect:
    """Gather the seeds' predictions and losses."""
    input:
        inputs("collect"),
    output:
        outputs("collect"),
    log:
        log_file("collect"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("collect"),
        runtime=minutes("collect"),
    params:
        command=command("collect"),
    shell:
        "{params.command}"


rule collect_rounds:
    """Gather the seeds' selections, and export the pseudo-labelled sets."""
    input:
        inputs("collect_rounds"),
    output:
        outputs("collect_rounds"),
    log:
        log_file("collect_rounds"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("collect_rounds"),
        runtime=minutes("collect_rounds"),
    params:
        command=command("collect_rounds"),
    shell:
        "{params.command}"


rule evaluate:
    """Take the accuracy over the seeds."""
    input:
        inputs("evaluate"),
    output:
        outputs("evaluate"),
    log:
        log_file("evaluate"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("evaluate"),
        runtime=minutes("evaluate"),
    params:
        command=command("evaluate"),
    shell:
        "{params.command}"


rule report:
    """Draw the clusters, the rounds and the training as one HTML file."""
    input:
        inputs("report"),
    output:
        report(outputs("report")[0], category="{dataset}"),
        outputs("report")[1:],
    log:
        log_file("report"),
    conda:
        ENVIRONMENT
    threads: cores("report")
    resources:
        mem_mb=memory("report"),
        runtime=minutes("report"),
    params:
        command=command("report"),
    shell:
        "{params.command}"


rule pack:
    """Write the portable model."""
    input:
        inputs("pack"),
    output:
        outputs("pack"),
    log:
        log_file("pack"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: cores("pack")
    resources:
        mem_mb=memory("pack"),
        runtime=minutes("pack"),
    params:
        command=command("pack"),
    shell:
        "{params.command}"


rule publish:
    """Copy the configured result to its fixed paths, such as simgcd_sel/acc.json."""
    input:
        published_inputs,
    output:
        "results/{dataset}/{file}",
    log:
        "results/{dataset}/steps/publish/{file}.log",
    wildcard_constraints:
        dataset=r"[^/_][^/]*|_paper",
        file=r"(?!steps/)([^/]+/)?[^/]+",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=10,
    params:
        command=publish_command,
    shell:
        "{params.command} >{log:q}"
