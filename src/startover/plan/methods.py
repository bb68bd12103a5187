"""The methods, each as a chain of steps."""

from collections.abc import Callable
from typing import Any, NamedTuple

from startover.errors import UserError
from startover.plan.data import Data
from startover.plan.step import File, Step, lineage


class Run(NamedTuple):
    """A method with one seed."""

    predict: Step
    choose: Step | None = None


def simgcd(data: Data, seed: int) -> Run:
    place = f"{data.place}/simgcd/seed-{seed}"
    return Run(_train(data, "baseline", place, seed, data.settings.baseline_epochs, {}))


def simgcd_sel(data: Data, seed: int) -> Run:
    if data.classes == data.survey.old_classes:
        raise UserError(
            f"All {data.classes} classes of '{data.name}' have labels, so there is no new cluster "
            f"to select from. Raise datasets.{data.name}.classes, or ask for the method simgcd."
        )
    place = f"{data.place}/simgcd_sel/gamma-{data.settings.gamma}/seed-{seed}"
    choose = _rounds(data, simgcd(data, seed).predict, place, seed)
    chosen: dict[str, File] = {"selected": choose["selected.parquet"]}
    return Run(_train(data, "retrain", place, seed, data.settings.retrain_epochs, chosen), choose)


METHODS: dict[str, Callable[[Data, int], Run]] = {"simgcd": simgcd, "simgcd_sel": simgcd_sel}


def _recipe(data: Data, seed: int, epochs: int) -> dict[str, Any]:
    rate = data.settings.block_lr
    return {"classes": data.classes, "epochs": epochs, "block_lr": rate, "seed": seed}


def _train(
    data: Data, stage: str, place: str, seed: int, epochs: int, more: dict[str, File]
) -> Step:
    """SimGCD from the pretrained weights, its features, and its predictions."""
    recipe = _recipe(data, seed, epochs) | {"entropy_weight": data.dataset.entropy_weight}
    start = data.backbone["model.safetensors"]
    model = data.viewing(stage, place, {"start": start, **more}, recipe, seed)["model.safetensors"]
    features = data.viewing("features", place, {"model": model}, {}, seed)["features.parquet"]
    manifest = data.manifest["manifest.parquet"]
    inputs: dict[str, Any] = {"manifest": manifest, "model": model, "features": features}
    return Step("predict", place, inputs, seed=seed)


def _rounds(data: Data, baseline: Step, place: str, seed: int) -> Step:
    """Score, select, train and validate round after round, then choose one."""
    settings = data.settings
    manifest: dict[str, Any] = {"manifest": data.manifest["manifest.parquet"]}
    selector = data.backbone["model.safetensors"]
    pretrained = data.viewing("features", f"{data.place}/pretrained", {"model": selector}, {})
    features = pretrained["features.parquet"]
    selections: list[Step] = []
    validations: list[Step] = []
    for number in range(1, settings.rounds + 1):
        here = f"{place}/round-{number}"
        when: dict[str, Any] = {"seed": seed, "round": number}
        score = Step(
            "score",
            here if selections else baseline.place,  # the first scores serve every gamma
            {"features": features, "predictions": baseline["predictions.parquet"]},
            {"neighbours": data.neighbours},
            {"device": settings.device},
            **when,
        )
        first = {"first": selections[0]["selection.json"]} if selections else {}
        select = Step(
            "select",
            here,
            manifest | {"scores": score["scores.parquet"]} | first,
            {"classes": data.classes, "gamma": str(settings.gamma)},
            **when,
        )
        picked = {"selection": select["selection.parquet"], "summary": select["selection.json"]}
        recipe = _recipe(data, seed, settings.round_epochs) | {"number": number}
        trained = data.viewing("round", here, {"start": selector, **picked}, recipe, seed, number)
        selector, features = trained["model.safetensors"], trained["features.parquet"]
        selections.append(select)
        validations.append(
            Step("validate", here, manifest | {"features": features}, {"seed": seed}, **when)
        )
    rounds: dict[str, Any] = {
        "selections": [step["selection.parquet"] for step in selections],
        "summaries": [step["selection.json"] for step in selections],
        "validations": [step["validation.json"] for step in validations],
    }
    return Step("choose", place, rounds, seed=seed)


def final_steps(data: Data, method: str) -> list[Step]:
    """The steps whose outputs appear in results/{dataset}/{method}."""
    settings = data.settings
    runs = [METHODS[method](data, seed) for seed in settings.seeds]
    place = runs[0].predict.place.rpartition("/")[0]
    earlier = lineage(*(run.predict for run in runs))
    trainings = [step for step in earlier if step.stage in {"baseline", "round", "retrain"}]
    manifest = data.manifest["manifest.parquet"]
    collect = Step(
        "collect",
        place,
        {
            "manifest": manifest,
            "predictions": [run.predict["predictions.parquet"] for run in runs],
            "losses": [step["losses.parquet"] for step in trainings],
        },
        {"seeds": settings.seeds},
        {"steps": tuple([step.stage, step.seed, step.round, step.folder] for step in earlier)},
        basis=data.manifest.key,  # the predictions show the images' paths
    )
    steps = [collect]
    judged: dict[str, Any] = {"manifest": manifest, "predictions": collect["predictions.parquet"]}
    if choices := [run.choose for run in runs if run.choose]:
        tables: dict[str, Any] = {
            name: [step[f"{name}.parquet"] for step in choices]
            for name in ("selected", "selections", "rounds")
        }
        steps.append(Step("collect_rounds", place, tables, {"seeds": settings.seeds}))
        judged |= {name: steps[-1][f"{name}.parquet"] for name in ("selections", "rounds")}
    if data.survey.has_truth:
        judged["truth"] = data.truth["truth.parquet"]
        about = {"dataset": data.name, "method": method, "settings": _used(data, bool(choices))}
        steps.append(Step("evaluate", place, judged, {"about": about}))
    return steps


def _used(data: Data, selects: bool) -> dict[str, Any]:
    """The settings that decide a method's result, with their defaults worked out."""
    names = {"backbone", "image_size", "views", "block_lr", "seeds", "baseline_epochs"}
    used = {
        "layout": data.dataset.layout,
        "classes": data.classes,
        "entropy_weight": data.dataset.entropy_weight,
        "flip": data.cropper["flip"],
    }
    if selects:
        names |= {"gamma", "rounds", "round_epochs", "retrain_epochs"}
        used["neighbours"] = data.neighbours
    return data.settings.model_dump(include=names) | used
