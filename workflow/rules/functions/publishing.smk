# The input functions of ../publishing.smk.

from startover.io.files import same_content


def files_of_method(wildcards):
    """The names of all that a method has at its fixed paths."""
    method, facts = wildcards.method, dataset(wildcards)
    own = [name + suffix for name in facts.baselines for suffix in ("", "_sel")]
    known = [*METHODS, *own]
    if taken := [n for n in own if known.count(n) > 1 or n in ("pretrained", "bank", "steps")]:
        raise UserError(f"datasets.{facts.name}.baselines: the name '{taken[0]}' is taken.")
    if method not in known:
        raise UserError(f"There is no method '{method}'. Choose from: {', '.join(known)}.")
    names = SELECTION_FILES * selects(wildcards)
    names += ["scores.parquet"] * (selects(wildcards) and method.endswith("_sel"))
    if method in METHODS or not selects(wildcards):  # users retrain their own baselines
        names += ["predictions.parquet", "losses.parquet", "steps.parquet", "acc.json"]
        names += ["features.parquet", "embeddings.parquet", "report.html"] + [
            "numbers.json"
        ] * bool(kept_numbers(wildcards))
    return names + ["model.safetensors"] * bool(re.fullmatch(PORTABLE, method))


@stop_on_mistake()
def originals(wildcards):
    """The requested file and those that go with it, in the folder of the configured gamma."""
    names, requested = files_of_method(wildcards), wildcards.file
    if requested not in names:
        choices = [f"{wildcards.method}/{name}" for name in names]
        typed = f"{wildcards.method}/{requested}"
        raise UserError(f"The workflow makes no file '{typed}'. {suggest(typed, choices)}")
    if requested in SELECTION_FILES:
        names = SELECTION_FILES
    elif requested in ("scores.parquet", "features.parquet", "embeddings.parquet"):
        names = [requested]
    else:
        fixed = Path("results", wildcards.dataset, wildcards.method)
        optional = ON_REQUEST + ["acc.json"] * (not dataset(wildcards).survey.has_truth)
        kept = [requested, *(name for name in ON_REQUEST if (fixed / name).exists())]
        names = [name for name in names if name in kept or name not in optional]
    return [path(f"{RESULT}/{name}", wildcards) for name in names]


def shown_changes(wildcards):
    """File times cannot tell that a fixed path shows another gamma's result. Its content can."""
    fixed, wanted = Path("results", wildcards.dataset, wildcards.method), originals(wildcards)
    outdated = not all(same_content(Path(file), fixed / Path(file).name) for file in wanted)
    if outdated and (fixed / wildcards.file).exists():
        explain(f"{fixed} is to show the present files of {Path(wanted[0]).parent}.")
        records.make_older([fixed / wildcards.file], than=Path(CHANGES))
    return changes_if(outdated)
