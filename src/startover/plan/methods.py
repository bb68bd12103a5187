"""The methods, each as a chain of steps."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from startover.errors import UserError
from startover.plan.data import Data
from startover.plan.step import File, Step


class Run(NamedTuple):
    """A method with one seed."""

    predict: Step | None  # None if the method ends at its selection
    choose: Step | None = None
    first: Step | None = None  # the predictions before any retraining
    packed: dict[str, Any] | None = None  # the arguments of `pack`, if it can take further images


class Adopted(NamedTuple):
    """What the plan knows of another method's clusters, for one seed."""

    file: str
    fingerprint: str
    classes: int


Method = Callable[[Data, int], Run]
AVERAGED_VIEWS = 4
LAST_SHARE = 0.7  # of each cluster, which `discover` trains on; earlier rounds take less


def discover(data: Data, seed: int) -> Run:
    """Group the features; then, round after round, start over with the surest images."""
    place, rounds = f"{data.place}/discover/seed-{seed}", data.settings.discover_rounds
    views = {
        "averaged": min(AVERAGED_VIEWS, int(data.views)) if data.bank_parts else AVERAGED_VIEWS
    }
    model = start = data.backbone["model.safetensors"]
    extracted = data.viewing("features", f"{data.place}/pretrained", {"model": start}, views)
    pretrained, shared = extracted["features.parquet"], {"classes": data.classes, "seed": seed}
    manifest: dict[str, Any] = {"manifest": data.manifest["manifest.parquet"]}
    first = grouped = Step("group", place, manifest | {"features": pretrained}, shared, seed=seed)
    for number in range(1, rounds + 1):
        here = f"{place}/round-{number}"
        inputs: dict[str, Any] = {"start": start, "features": pretrained}
        inputs["predictions"] = grouped["predictions.parquet"]
        own = {"number": number, "share": round(LAST_SHARE * (number + 0.5) / (rounds + 0.5), 3)}
        adapted = data.viewing("adapt", here, inputs, shared | views | own, seed, number)
        model, features = adapted["model.safetensors"], {"features": adapted["features.parquet"]}
        grouped = Step("group", here, manifest | features, shared, seed=seed, round=number)
    packed = views | {"model": model, "classifier": grouped["classifier.safetensors"]}
    return Run(grouped, first=first if rounds else None, packed=packed)


def kmeans(data: Data, seed: int) -> Run:
    place = f"{data.place}/kmeans/seed-{seed}"
    return Run(_cluster(data, place, seed, {"features": data.pretrained}, guided=False))


def baseline(method: str, data: Data, seed: int) -> Run:
    place = f"{data.place}/{method}/seed-{seed}"
    return _run(_train(method, data, place, seed))


def with_all(method: str, data: Data, seed: int) -> Run:
    _need_new_clusters(data, method)
    place = f"{data.place}/{method}_all/seed-{seed}"
    first = _train(method, data, f"{data.place}/{method}/seed-{seed}", seed)
    everyone = _sample(data, first, place, seed)
    return _run(_train(method, data, place, seed, everyone), everyone, first)


def with_selection(method: str, data: Data, seed: int, number: int | None = None) -> Run:
    """With `number`, retrain from that round's selection and not from the best round's."""
    _need_new_clusters(data, method)
    place = f"{data.place}/{method}_sel/gamma-{data.settings.gamma}/seed-{seed}"
    first = _train(method, data, f"{data.place}/{method}/seed-{seed}", seed)
    choose = _selection(data, first, place, seed)
    twin = None
    if number:  # one of the rounds is the best, and its retraining is not done twice
        twin = _model(method, data, place, seed, choose)
        choose = _selection(data, first, place, seed, number)
    return _run(_train(method, data, place, seed, choose, twin), choose, first)


PAPER_METHODS: dict[str, Method] = {
    "kmeans": kmeans,
    **{
        method + suffix: partial(chain, method)
        for method in ("gcd", "simgcd")
        for suffix, chain in {"": baseline, "_all": with_all, "_sel": with_selection}.items()  # type: ignore[arg-type]
    },
}
METHODS = PAPER_METHODS | {"discover": discover}


def adopted(name: str, found: dict[int, Adopted], selects: bool, data: Data, seed: int) -> Run:
    """A user's own baseline, or the selection from it."""
    file, fingerprint, classes = found[seed]
    adopt = Step(
        "adopt",
        f"{data.place}/{name}/seed-{seed}",
        {"manifest": data.manifest["manifest.parquet"]},
        {"seed": seed, "expected": fingerprint},
        {"file": file},
        seed=seed,
    )
    if not selects:
        return Run(adopt)
    if classes <= data.survey.old_classes:
        raise UserError(f"Every cluster in {file} is an old class, so there is nothing to select.")
    place = f"{data.place}/{name}_sel/gamma-{data.settings.gamma}/seed-{seed}"
    return Run(None, _selection(data.varied(classes=classes), adopt, place, seed))


def _run(predict: Step, choose: Step | None = None, first: Step | None = None) -> Run:
    model = predict.inputs.get("model")  # k-means leaves no classifier
    return Run(predict, choose, first, {"model": model} if model else None)


def _need_new_clusters(data: Data, method: str) -> None:
    if data.classes == data.survey.old_classes:
        raise UserError(
            f"All {data.classes} classes of '{data.name}' have labels, so there is no new cluster "
            f"to select from. Raise datasets.{data.name}.classes, or ask for the method {method}."
        )


def _recipe(data: Data, seed: int, epochs: int) -> dict[str, Any]:
    rate = data.settings.block_lr
    return {"epochs": epochs, "block_lr": rate, "seed": seed, "processes": data.processes}


def _model(
    method: str, data: Data, place: str, seed: int, choose: Step | None, twin: File | None = None
) -> File:
    """A training from the pretrained weights: the baseline or, after a choice, the retraining."""
    inputs: dict[str, Any] = {"start": data.backbone["model.safetensors"]}
    stage, epochs = "baseline", data.settings.baseline_epochs
    if choose:
        stage, epochs = "retrain", data.settings.retrain_epochs
        inputs |= {"selected": choose["selected.parquet"]} | ({"twin": twin} if twin else {})
    recipe = _recipe(data, seed, epochs) | {"method": method}
    if method == "simgcd":
        recipe |= {"classes": data.classes, "entropy_weight": data.entropy_weight}
    return data.viewing(stage, place, inputs, recipe, seed)["model.safetensors"]


def _train(
    method: str,
    data: Data,
    place: str,
    seed: int,
    choose: Step | None = None,
    twin: File | None = None,
) -> Step:
    """A training, its features, and its predictions."""
    model = _model(method, data, place, seed, choose, twin)
    features = data.viewing("features", place, {"model": model}, {}, seed)["features.parquet"]
    if method == "gcd":
        fixed = {"selected": choose["selected.parquet"]} if choose else {}
        return _cluster(data, place, seed, {"features": features, **fixed}, guided=True)
    manifest = data.manifest["manifest.parquet"]
    inputs: dict[str, Any] = {"manifest": manifest, "model": model, "features": features}
    return Step("predict", place, inputs, seed=seed, job=data.queues("predict"))


def _cluster(data: Data, place: str, seed: int, inputs: dict[str, Any], *, guided: bool) -> Step:
    inputs = {"manifest": data.manifest["manifest.parquet"], **inputs}
    settings = {"guided": guided, "classes": data.classes, "seed": seed}
    return Step("cluster", place, inputs, settings, seed=seed)


def _sample(data: Data, first: Step, place: str, seed: int, **like: File) -> Step:
    inputs: dict[str, Any] = {
        "manifest": data.manifest["manifest.parquet"],
        "predictions": first["predictions.parquet"],
    }
    return Step("sample", place, inputs | like, {"seed": seed}, seed=seed)


def _selection(data: Data, first: Step, place: str, seed: int, number: int | None = None) -> Step:
    rounds = _rounds(data, first, place, seed)
    choose = Step("choose", place, rounds, {"number": number} if number else {}, seed=seed)
    if data.settings.strategy == "random":
        return _sample(data, first, place, seed, like=choose["selected.parquet"])
    return choose


def _rounds(data: Data, baseline: Step, place: str, seed: int) -> dict[str, Any]:
    """Score, select, train and validate round after round: the inputs of the choice."""
    settings = data.settings
    manifest: dict[str, Any] = {"manifest": data.manifest["manifest.parquet"]}
    selector, features = data.backbone["model.safetensors"], data.pretrained
    rule = {"gamma": str(settings.gamma), "constrained": settings.strategy != "unconstrained"}
    recipe = _recipe(data, seed, settings.round_epochs) | {"terms": settings.round_loss}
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
            {"device": data.device("score")},
            job=data.queues("score"),
            **when,
        )
        first = {"first": selections[0]["selection.json"]} if selections else {}
        select = Step(
            "select",
            here,
            manifest | {"scores": score["scores.parquet"]} | first,
            rule | {"classes": data.classes},
            **when,
        )
        picked = {"selection": select["selection.parquet"], "summary": select["selection.json"]}
        own = recipe | {"classes": data.classes, "number": number}
        trained = data.viewing("round", here, {"start": selector, **picked}, own, seed, number)
        selector, features = trained["model.safetensors"], trained["features.parquet"]
        selections.append(select)
        judged, long = manifest | {"features": features}, data.queues("validate")
        validations.append(Step("validate", here, judged, {"seed": seed}, job=long, **when))
    return {
        "selections": [step["selection.parquet"] for step in selections],
        "summaries": [step["selection.json"] for step in selections],
        "validations": [step["validation.json"] for step in validations],
    }
