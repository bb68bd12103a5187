# The input functions of ../data.smk.

from startover.runs.facts import backbone_of, location

EMBEDDED = [name for name, each in project.settings.datasets.items() if each.layout == "embeddings"]


def weights_and_rounding(wildcards):
    """A file of weights counts by its content, wherever it lies."""
    own = {"weights": CHOSEN.key} if CHOSEN.weights else {}
    return own | ({"int8": True} if CHOSEN.int8 else {})


def fingerprints(*parts):
    """Of the dataset as it is now. Each step notices a change of its own parts only."""
    return lambda wildcards: {part: dataset(wildcards).survey.fingerprints[part] for part in parts}


def download_source(wildcards):
    own = project.settings.datasets[wildcards.dataset]
    mirror = project.settings.benchmarks.get(own.layout)
    found = {key: getattr(mirror, key, None) for key in ("url", "md5")}
    return found | {"location": location(wildcards.dataset, own)}


def bank_changes(wildcards):
    """As `changes`, but first makes sure that the disk has room."""
    outdated = not project.inherited and is_outdated("bank", wildcards)
    if outdated:
        with stop_on_mistake():
            project.plan_bank(wildcards.dataset, wildcards.crops)
    return changes_if(outdated)


def bank_part(wildcards):
    facts = dataset(wildcards)
    views = None if wildcards.crops == "centre" else facts.views
    return {"parts": facts.bank_jobs(wildcards.crops), "views": views}


def views(wildcards, kinds=("centre", "other")):
    """What must be there before a step can read views: the bank or, for live views, the ViT."""
    facts = dataset(wildcards)
    parts = [
        path(rules.bank.output.ready, wildcards, crops=crops, part=part)
        for crops in kinds
        for part in range(facts.bank_jobs(crops))
    ]
    for ready in parts if not project.inherited else ():
        records.mark_if_whole(Path(ready), Path(facts.bank))
    return parts or [rules.backbone.output.vit, path(rules.images.output.images, wildcards)]


@stop_on_mistake()
def training_views(wildcards):
    if wildcards.get("baseline") or wildcards.get("method"):  # one of the paper's
        dataset(wildcards).check_trainable()
    if dataset(wildcards).views == 1:
        raise UserError("Training needs two views of an image. Set views to 2 or more.")
    return views(wildcards)


def model_file(wildcards):
    trained = f"results/{wildcards.dataset}/{wildcards.model}/model.safetensors"
    return rules.backbone.output.block if wildcards.model.startswith("pretrained") else trained


def views_averaged(wildcards):
    return dataset(wildcards).averaged if wildcards.model.endswith("averaged") else 1


def estimate(wildcards):
    """With `classes: auto`, a step takes the number of classes from this file."""
    wanted = dataset(wildcards).classes == "auto" and wildcards.get("baseline") not in OWN_BASELINES
    return [path(rules.count.output.estimate, wildcards)] if wanted else []
