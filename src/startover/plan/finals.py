"""The steps that gather a method's seeds, and whose files appear at the fixed paths."""

from typing import Any

from startover.plan.data import Data
from startover.plan.methods import Method, Run
from startover.plan.step import TRAININGS, File, Step, lineage


def final_steps(data: Data, name: str, method: Method) -> list[Step]:
    seeds = data.settings.seeds
    runs = [method(data, seed) for seed in seeds]
    last = [step for run in runs if (step := run.predict or run.choose)]
    place, earlier = last[0].place.rpartition("/seed-")[0], lineage(*last)
    manifest: dict[str, Any] = {"manifest": data.manifest["manifest.parquet"]}
    steps, judged = [], dict(manifest)
    if choices := [run.choose for run in runs if run.choose]:
        tables = {
            table: [step[f"{table}.parquet"] for step in choices]
            for table in ("selected", "selections", "rounds")
        }
        steps.append(_gathering("collect_rounds", data, place, manifest | tables))
        judged |= {table: steps[-1][f"{table}.parquet"] for table in ("selections", "rounds")}
    if not runs[0].predict:
        return steps
    inputs = manifest | {"predictions": [step["predictions.parquet"] for step in last]}
    if losses := [step["losses.parquet"] for step in earlier if step.stage in TRAININGS]:
        inputs["losses"] = losses
    index = tuple([step.stage, step.seed, step.round, step.folder] for step in earlier)
    steps.append(_gathering("collect", data, place, inputs, steps=index))
    if data.survey.has_truth:
        judged["predictions"] = steps[-1]["predictions.parquet"]
        judged["truth"] = data.truth["truth.parquet"]
        if isinstance(data.classes, File) and data.classes.step in earlier:
            judged["count"] = data.classes
        about = {"dataset": data.name, "benchmark": data.benchmark, "method": name}
        about |= {"subset": data.survey.shortfall}
        used = settings_used(data, runs[0])
        steps.append(Step("evaluate", place, judged, {"about": about | {"settings": used}}))
    return steps


def _gathering(stage: str, data: Data, place: str, inputs: dict[str, Any], **context: Any) -> Step:
    """Its tables show the images' paths, so it depends on all of the manifest."""
    seeds = {"seeds": data.settings.seeds}
    return Step(stage, place, inputs, seeds, context, basis=data.manifest.key)


def settings_used(data: Data, run: Run) -> dict[str, Any]:
    """The settings that decide a method's result, with their defaults worked out."""
    steps = lineage(*filter(None, (run.predict, run.choose)))
    stages, names = {step.stage for step in steps}, {"seeds"}
    used: dict[str, Any] = {"layout": data.dataset.layout}
    if "features" in stages:
        names |= {"backbone", "image_size"}
        used["classes"] = data.classes
    if "baseline" in stages:
        names |= {"block_lr", "baseline_epochs"}
        used |= {"views": data.views, "flip": data.cropper["flip"], "processes": data.processes}
    if any("entropy_weight" in step.settings for step in steps):
        used["entropy_weight"] = data.entropy_weight
    if "round" in stages:
        names |= {"gamma", "rounds", "round_epochs", "strategy", "round_loss"}
        used["neighbours"] = data.neighbours
    if "group" in stages:
        names.add("discover_rounds")
        used |= {"views": data.views, "flip": data.cropper["flip"]}
    if "views" in used:
        names.add("window_gb")
    if "retrain" in stages:
        names.add("retrain_epochs")
    known = {key: "auto" if isinstance(value, File) else value for key, value in used.items()}
    return data.settings.model_dump(include=names) | known
