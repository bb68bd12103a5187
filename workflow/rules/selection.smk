rule score:
    """Score each image's agreement with its neighbours."""
    input:
        inputs("score"),
    output:
        outputs("score"),
    log:
        log_file("score"),
    conda:
        ENVIRONMENT
    threads: cores("score")
    resources:
        mem_mb=memory("score"),
        runtime=minutes("score"),
        gpu=gpus("score"),
    params:
        command=command("score"),
    shell:
        "{params.command}"


rule select:
    """Take the omega cleanest images of each new cluster."""
    input:
        inputs("select"),
    output:
        outputs("select"),
    log:
        log_file("select"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("select"),
        runtime=minutes("select"),
    params:
        command=command("select"),
    shell:
        "{params.command}"


rule round:
    """Train the selector with SupCon + CE, and extract its features."""
    input:
        inputs("round"),
    output:
        outputs("round"),
    log:
        log_file("round"),
    conda:
        ENVIRONMENT
    threads: cores("round")
    resources:
        mem_mb=memory("round"),
        runtime=minutes("round"),
        gpu=gpus("round"),
    params:
        command=command("round"),
    shell:
        "{params.command}"


rule validate:
    """Cluster the selector's features of the held-out images."""
    input:
        inputs("validate"),
    output:
        outputs("validate"),
    log:
        log_file("validate"),
    conda:
        ENVIRONMENT
    threads: cores("validate")
    resources:
        mem_mb=memory("validate"),
        runtime=minutes("validate"),
    params:
        command=command("validate"),
    shell:
        "{params.command}"


rule choose:
    """Choose the selection of the best-validated round."""
    input:
        inputs("choose"),
    output:
        outputs("choose"),
    log:
        log_file("choose"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("choose"),
        runtime=minutes("choose"),
    params:
        command=command("choose"),
    shell:
        "{params.command}"


rule sample:
    """Select all members of the new clusters, or random ones."""
    input:
        inputs("sample"),
    output:
        outputs("sample"),
    log:
        log_file("sample"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("sample"),
        runtime=minutes("sample"),
    params:
        command=command("sample"),
    shell:
        "{params.command}"
