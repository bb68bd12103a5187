"""What a run will download, and about how much disk and GPU time it will take in all."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from startover.backbone.spec import HUB
from startover.datasets.benchmarks.catalogue import BENCHMARKS
from startover.errors import UserError
from startover.runs import places
from startover.runs.facts import Facts
from startover.runs.project import Project
from startover.runs.steps import Step

# Of ViT-B/16 at 224 pixels on one H200, from docs/performance.md.
STEP_SECONDS, START_SECONDS, VIEWS_A_SECOND = 0.0024, 6, 780
TOKENS, WIDTH, HEAD_WEIGHTS = 197, 768, 6.3e6
ROUND_SHARE, ADAPTING_STEPS = 0.25, 40  # a round of the selection trains on some of the images


def describe(project: Project, steps: Sequence[Step]) -> str | None:
    """None if the steps are all short."""
    own = [(step, step.facts) for step in steps if step.facts]
    for step, facts in own:
        if step.stage == "bank":  # one that was deleted is not planned yet
            with suppress(UserError):
                project.plan_bank(facts, places.parse(str(step.outputs[0])).crops)
    made = {str(step.outputs[0].parent) for step in steps if step.stage == "backbone"}
    downloads = dict(_downloads(project, steps, made))
    seconds, banks = sum(_gpu_seconds(*pair) for pair in own), sum(project.planned.values())
    if not (seconds or downloads):
        return None
    others = sum(_bytes(*pair) for pair in own)
    backbones = {f.backbone_folder: f for _, f in own if f.backbone_folder in made}
    others += sum(map(_model_bytes, backbones.values()))
    data = 1e9 * sum(downloads.values())
    listed = [f"{name} ({size:.1f} GB)" if size else name for name, size in downloads.items()]
    time = (
        f"{seconds / 3600:,.1f} hours" if seconds > 7200 else f"{max(2, seconds / 60):.0f} minutes"
    )
    return (
        f"To download: {', '.join(listed) or 'nothing'}.\n"
        f"Disk: about {(banks + others + data) / 1e9:,.1f} GB in all, of which the bank of crops "
        f"takes {banks / 1e9:,.1f}, and models and tables {others / 1e9:,.1f}.\n"
        f"GPU time: about {time} in all, scaled from our times on an H200."
    )


def _downloads(
    project: Project, steps: Sequence[Step], made: set[str]
) -> Iterator[tuple[str, float]]:
    """What each is, and its gigabytes if they are known. `made` holds the backbones' folders."""
    from huggingface_hub import try_to_load_from_cache

    for facts in filter(None, (step.facts for step in steps)):
        if project.must_download(facts.name):
            yield f"the dataset {facts.name} to {facts.path}", BENCHMARKS[facts.layout].gigabytes
        name = facts.backbone
        if facts.backbone_folder in made and not facts.weights and not name.endswith(".random"):
            repository = name[len(HUB[0]) :] if name.startswith(HUB) else f"timm/{name}"
            files = ("model.safetensors", "open_clip_model.safetensors")
            cached = (try_to_load_from_cache(repository.partition("@")[0], file) for file in files)
            if not any(isinstance(found, str) for found in cached):
                size = facts.traits.foldable * _model_bytes(facts) / 1e9
                yield f"{name} from huggingface.co", size


def _gpu_seconds(step: Step, facts: Facts) -> float:
    tokens, width = facts.traits
    size = (tokens or TOKENS) / TOKENS * (width / WIDTH) ** 2
    view = max(1, size) / VIEWS_A_SECOND  # for a smaller model the host is the limit
    if step.stage == "bank":
        crops = places.parse(str(step.outputs[0])).crops
        return view * facts.bank_views(crops) / facts.bank_jobs(crops)
    epochs = {"baseline": facts.baseline_epochs, "retrain": facts.retrain_epochs}
    epochs |= {"round": ROUND_SHARE * facts.round_epochs, "adapt": 2}
    if step.stage not in epochs:
        return 0
    images = max(epochs[step.stage] * facts.size, 128 * ADAPTING_STEPS * (step.stage == "adapt"))
    each = STEP_SECONDS / 128 * max(1, size) if facts.banked else 2 * view
    return START_SECONDS + each * images


def _block_bytes(facts: Facts) -> float:
    return 4 * 12 * min(facts.traits.width, 1536) ** 2


def _model_bytes(facts: Facts) -> float:
    return _block_bytes(facts) * (12 if facts.traits.width <= WIDTH else 24)


def _bytes(step: Step, facts: Facts) -> float:
    features = 4 * facts.traits.width * (facts.size + facts.survey.tests / 2)
    sizes = {"pack": _model_bytes(facts), "features": features}
    sizes |= dict.fromkeys(("baseline", "retrain"), _block_bytes(facts))
    sizes["round"] = features + 2 * (_block_bytes(facts) + 4 * HEAD_WEIGHTS)  # with its momentum
    return (sizes | {"adapt": features + _block_bytes(facts)}).get(step.stage, 0)
