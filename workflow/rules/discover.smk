rule group:
    """Cluster the whitened features along their graph of neighbours."""
    input:
        inputs("group"),
    output:
        outputs("group"),
    log:
        log_file("group"),
    conda:
        ENVIRONMENT
    threads: cores("group")
    resources:
        mem_mb=memory("group"),
        runtime=minutes("group"),
    params:
        command=command("group"),
    shell:
        "{params.command}"


rule adapt:
    """Start over from the pretrained block, with each cluster's surest images."""
    input:
        inputs("adapt"),
    output:
        outputs("adapt"),
    log:
        log_file("adapt"),
    conda:
        ENVIRONMENT
    threads: cores("adapt")
    resources:
        mem_mb=memory("adapt"),
        runtime=minutes("adapt"),
        gpu=gpus("adapt"),
    params:
        command=command("adapt"),
    shell:
        "{params.command}"
