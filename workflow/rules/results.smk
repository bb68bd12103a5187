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
