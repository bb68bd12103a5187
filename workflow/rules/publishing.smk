# The stored files at their readable paths, such as results/cub/simgcd_sel/acc.json; and cleaning.


include: "functions/publishing.smk"


# A file on the command line is shown with those that go with it, and with the steps behind it.
for number, job in enumerate(requested()):

    rule:
        name:
            f"publish_{number+1}" if number else "publish"
        input:
            originals=lambda wildcards, job=job: originals(job),
            changes=lambda wildcards, job=job: shown_changes(job),
        output:
            job.outputs(),
        log:
            f"results/{job.dataset}/_steps/logs/{publishing(job)['step']}.log",
        localrule: True
        conda:
            ENVIRONMENT
        params:
            stage=stage(
                "publish", lambda w, job=job: publishing(job), out=showing.store(job.dataset)
            ),
        message:
            f"localrule publish: {next(iter(job.files))}, with the files that go with it"
        shell:
            "{params.stage}"


rule publish_file:
    """Show a file that another rule asks for."""
    input:
        originals=lambda w: originals(publication_of(w.dataset, w.file)),
        changes=lambda w: shown_changes(publication_of(w.dataset, w.file)),
    output:
        "results/{dataset}/{file}",
    log:
        "results/{dataset}/_steps/logs/publish/{file}.log",
    wildcard_constraints:
        file=r"(?!_steps/).+\.\w+",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("publish", lambda w: publishing(publication_of(w.dataset, w.file)), out=STORE),
    shell:
        "{params.stage}"


rule clean:
    """Delete the steps, banks and backbones that no wanted result needs."""
    log:
        "results/logs/clean.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stage=stage("clean", config=cleaning_settings, out=paths.RESULTS),
    shell:
        "{params.stage}"
