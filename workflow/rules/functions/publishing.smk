# The input functions of ../publishing.smk.

from contextlib import suppress
from dataclasses import asdict

from startover.runs.cleaning import clean


def requested():
    """The publications for the shown paths on the command line, by which Snakemake is yet to plan."""
    words = () if project.inherited else dict.fromkeys(map(os.path.normpath, sys.argv[1:]))
    possible = []
    for word in filter(is_shown_path, words):
        with suppress(UserError):  # if it is a target, the rule `publish_file` names the mistake
            publisher.alone(word)
            possible.append(word)
    with stop_on_mistake():
        found = publisher.together(possible)
    for cached in maker, step_of:  # a download may yet change what they know
        cached.cache_clear()
    return found


@cache
@stop_on_mistake()
def publication_of(name, file):
    return publisher.alone(f"results/{name}/{file}")


def originals(publication):
    """A model is shown as a second link, whose time would make the other files look outdated."""
    wait_for_download(publication.dataset)
    return [
        ancient(file) if file.endswith(".safetensors") and publication.originals[1:] else file
        for file in publication.originals
    ]


def shown_changes(publication):
    """File times cannot tell that a path shows the result of other settings. The ledger can."""
    return changes_if(publication.is_due() or is_renewed(publication), publication.files)


def is_renewed(publication):
    with stop_on_mistake():
        steps = [step for step in map(maker, publication.originals) if step.stage == "pack"]
        return any(map(is_outdated, plan.behind(str(step.outputs[0]) for step in steps)))


def publishing(publication):
    """The arguments of `stage`."""
    step = f"publish-{digest(next(iter(publication.files)))}"
    return {"step": step, "described": described(asdict(publication)), "makes": []}


def cleaning_settings(wildcards):
    if workflow.dryrun:
        say_what_clean_frees()
    return project.settings.model_dump()


@cache
@stop_on_mistake()
def say_what_clean_frees():
    log.info(clean(project, dry=True))
