rule baseline:
    """Train SimGCD or GCD."""
    input:
        inputs("baseline"),
    output:
        outputs("baseline"),
    log:
        log_file("baseline"),
    conda:
        ENVIRONMENT
    threads: cores("baseline")
    resources:
        mem_mb=memory("baseline"),
        runtime=minutes("baseline"),
        gpu=gpus("baseline"),
    params:
        command=command("baseline"),
    shell:
        "{params.command}"


rule features:
    """Extract a model's features."""
    input:
        inputs("features"),
    output:
        outputs("features"),
    log:
        log_file("features"),
    conda:
        ENVIRONMENT
    threads: cores("features")
    resources:
        mem_mb=memory("features"),
        runtime=minutes("features"),
        gpu=gpus("features"),
    params:
        command=command("features"),
    shell:
        "{params.command}"


rule predict:
    """Assign each image to its nearest prototype."""
    input:
        inputs("predict"),
    output:
        outputs("predict"),
    log:
        log_file("predict"),
    conda:
        ENVIRONMENT
    threads: cores("predict")
    resources:
        mem_mb=memory("predict"),
        runtime=minutes("predict"),
    params:
        command=command("predict"),
    shell:
        "{params.command}"


rule retrain:
    """Train the baseline again, with the chosen images as labelled ones."""
    input:
        inputs("retrain"),
    output:
        outputs("retrain"),
    log:
        log_file("retrain"),
    conda:
        ENVIRONMENT
    threads: cores("retrain")
    resources:
        mem_mb=memory("retrain"),
        runtime=minutes("retrain"),
        gpu=gpus("retrain"),
    params:
        command=command("retrain"),
    shell:
        "{params.command}"
