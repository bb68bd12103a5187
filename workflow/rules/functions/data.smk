# The input functions of ../data.smk.

from startover.bank.shards import present_version
from startover.runs.facts import location

EMBEDDED = [name for name, each in project.settings.datasets.items() if each.layout == "embeddings"]


@stop_on_mistake()
def chosen_backbone(wildcards):
    return project.backbone_in(f"{paths.BACKBONES}/{wildcards['backbone']}")


def backbone_settings(wildcards):
    """A file of weights counts by its content, wherever it lies."""
    chosen = chosen_backbone(wildcards)
    found = {"backbone": chosen.name, "image_size": chosen.image_size}
    found |= {"weights": chosen.key} if chosen.weights else {}
    return found | ({"int8": True} if chosen.int8 else {})


def whole_vit(wildcards, changes=None):
    return f"{dataset(wildcards, **changes or {}).backbone_folder}/vit.safetensors"


def pretrained_block(wildcards):
    return f"{dataset(wildcards).backbone_folder}/model.safetensors"


def drawn_split(wildcards):
    return {key: dataset(wildcards).location.get(key) for key in axes.DATA}


def fingerprints(*parts):
    """Of the dataset as it is now. Each step notices a change of its own parts only."""
    return lambda wildcards: {part: dataset(wildcards).survey.fingerprints[part] for part in parts}


def download_source(wildcards):
    own = project.settings.datasets[wildcards.dataset]
    mirror = project.settings.benchmarks.get(own.layout)
    found = {key: getattr(mirror, key, None) for key in ("url", "md5")}
    return found | {"location": location(wildcards.dataset, own)}


def images_of(wildcards, crops):
    return path((rules.test_images if crops == "test" else rules.images).output.images, wildcards)


def bank_part(wildcards):
    facts = dataset(wildcards)
    views = facts.views if wildcards.crops == "other" else None
    return {"parts": facts.bank_jobs(wildcards.crops), "views": views}


def bank_group(wildcards):
    """The test split's crops wait for the other centre crops, some of which they share."""
    alone = max(map(dataset(wildcards).bank_jobs, ("centre", "test"))) > 1
    return None if alone or wildcards.crops == "other" else "centre_crops"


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
    return parts or [whole_vit(wildcards), images_of(wildcards, kinds[0])]


def cropping(wildcards):
    """The code that makes views is part of a bank's name. Live views have no bank."""
    facts = dataset(wildcards)
    return {"cropper": facts.cropper} | ({} if facts.banked else {"views_code": present_version()})


@stop_on_mistake()
def training_views(wildcards):
    if wildcards.get("baseline") or wildcards.get("method"):  # one of the paper's
        dataset(wildcards).check_trainable()
    if dataset(wildcards).views == 1:
        raise UserError("Training needs two views of an image. Set views to 2 or more.")
    return views(wildcards)


def views_averaged(wildcards):
    return dataset(wildcards).averaged if wildcards.averaged else 1


def averaged_features(wildcards):
    kind = "mixed" if dataset(wildcards).layered else "averaged"
    return path(f"{STORE}/pretrained/{kind}/features.parquet", wildcards)


def mixture(wildcards):
    """That of `discover`'s features, if they have one."""
    mixed = dataset(wildcards).layered and wildcards.get("method", "discover") == "discover"
    return [path(rules.mix.output.mixture, wildcards)] if mixed else []


def estimate(wildcards):
    """With `classes: auto`, a step takes the number of classes from this file."""
    wanted = dataset(wildcards).classes == "auto" and wildcards.get("baseline") not in OWN_BASELINES
    return [path(rules.count.output.estimate, wildcards)] if wanted else []
