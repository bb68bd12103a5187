rule count:
    """Estimate the number of classes."""
    input:
        inputs("count"),
    output:
        outputs("count"),
    log:
        log_file("count"),
    conda:
        ENVIRONMENT
    threads: cores("count")
    resources:
        mem_mb=memory("count"),
        runtime=minutes("count"),
    params:
        command=command("count"),
    shell:
        "{params.command}"


rule cluster:
    """Run k-means, plain or semi-supervised."""
    input:
        inputs("cluster"),
    output:
        outputs("cluster"),
    log:
        log_file("cluster"),
    conda:
        ENVIRONMENT
    threads: cores("cluster")
    resources:
        mem_mb=memory("cluster"),
        runtime=minutes("cluster"),
    params:
        command=command("cluster"),
    shell:
        "{params.command}"


rule adopt:
    """Take the clusters of a user's own baseline."""
    input:
        inputs("adopt"),
    output:
        outputs("adopt"),
    log:
        log_file("adopt"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("adopt"),
        runtime=minutes("adopt"),
    params:
        command=command("adopt"),
    shell:
        "{params.command}"
