rule backbone:
    """Download the pretrained ViT and fold its last block."""
    input:
        inputs("backbone"),
    output:
        outputs("backbone"),
    log:
        log_file("backbone"),
    localrule: True  # compute nodes may have no network
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=4000,
        runtime=30,
    params:
        command=command("backbone"),
    shell:
        "{params.command}"


checkpoint download:
    """Fetch an absent benchmark. The rest is planned once it is there."""
    input:
        inputs("download"),
    output:
        outputs("download"),
    log:
        log_file("download"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=4000,
        runtime=120,
    params:
        command=command("download"),
    shell:
        "{params.command}"


rule images:
    """Check that every image decodes."""
    input:
        inputs("images"),
    output:
        outputs("images"),
    log:
        log_file("images"),
    conda:
        ENVIRONMENT
    threads: cores("images")
    resources:
        mem_mb=memory("images"),
        runtime=minutes("images"),
    params:
        command=command("images"),
    shell:
        "{params.command}"


rule manifest:
    """List the images, their splits and their visible labels."""
    input:
        inputs("manifest"),
    output:
        outputs("manifest"),
    log:
        log_file("manifest"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("manifest"),
        runtime=minutes("manifest"),
    params:
        command=command("manifest"),
    shell:
        "{params.command}"


rule truth:
    """Keep the hidden labels apart, for the evaluation alone."""
    input:
        inputs("truth"),
    output:
        outputs("truth"),
    log:
        log_file("truth"),
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory("truth"),
        runtime=minutes("truth"),
    params:
        command=command("truth"),
    shell:
        "{params.command}"


rule bank:
    """Store the tokens of every view, as the frozen blocks leave them."""
    input:
        inputs("bank"),
    output:
        outputs("bank"),
    log:
        log_file("bank"),
    conda:
        ENVIRONMENT
    threads: cores("bank")
    resources:
        mem_mb=memory("bank"),
        runtime=minutes("bank"),
        gpu=gpus("bank"),
    params:
        command=command("bank"),
    shell:
        "{params.command}"
