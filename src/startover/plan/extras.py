"""A method's files that are made only on request, from its first seed: the report and the model."""

from typing import Any

from startover.plan.data import Data
from startover.plan.finals import settings_used
from startover.plan.methods import Run
from startover.plan.step import File, Step


def extra_steps(data: Data, method: str, run: Run, finals: list[Step]) -> list[Step]:
    if not run.predict:
        return []
    steps = [_report(data, method, run, run.predict, {step.stage: step for step in finals})]
    if run.packed:
        inputs: dict[str, Any] = {
            "manifest": data.manifest["manifest.parquet"],
            "vit": data.backbone["vit.safetensors"],
        }
        settings = run.packed | {"cropper": data.cropper, "rounded": data.views != "live"}
        steps.append(Step("pack", run.predict.place, inputs, settings))
    return steps


def _report(data: Data, method: str, run: Run, predict: Step, finals: dict[str, Step]) -> Step:
    inputs: dict[str, File | list[File]] = {
        "manifest": data.manifest["manifest.parquet"],
        "unreadable": data.manifest["unreadable.parquet"],
        "features": predict.inputs.get("features", data.pretrained),
        "pretrained": data.pretrained,
        **{name: finals["collect"][f"{name}.parquet"] for name in ("predictions", "losses")},
    }
    if run.choose:
        inputs |= {name: run.choose[f"{name}.parquet"] for name in ("selections", "rounds")}
    if run.first:
        inputs["before"] = run.first["predictions.parquet"]
    if data.survey.has_truth:
        inputs["truth"] = data.truth["truth.parquet"]
    about = {"dataset": data.name, "method": method, "seed": predict.seed}
    settings = {
        "upright": data.cropper["upright"],
        "about": about | {"settings": settings_used(data, run)},
    }
    long = data.queues("report")
    return Step("report", predict.place, inputs, settings, basis=data.manifest.key, job=long)
