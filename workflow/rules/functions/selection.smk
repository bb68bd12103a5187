# The input functions of ../selection.smk.


def of_round_before(name, wildcards, otherwise):
    before = int(wildcards.round) - 1
    return (
        path(rules.round.output[name], wildcards, round=before) if before else otherwise(wildcards)
    )


def steps_of_rounds(facts):
    """A seed's rounds share one allocation, and each has three steps."""
    return 3 * facts.rounds


def searching_device(wildcards):
    """A short search is not worth a GPU."""
    return dataset(wildcards).device if wildcards.dataset in project.large else "cpu"


def first_summary(wildcards):
    """The first round settles what `gamma: auto` means."""
    first = path(rules.select.output.summary, wildcards, round=1)
    return [] if wildcards.round == "1" else [first]


@stop_on_mistake()
def clusters_to_select_from(wildcards):
    facts, own = dataset(wildcards), baseline_of(wildcards) in OWN_BASELINES
    classes = own_clusters(wildcards)["classes"] if own else facts.classes
    if classes != "auto" and classes <= facts.survey.old_classes:
        raise UserError(
            f"All {classes} classes of '{facts.name}' have labels, so there is no new cluster to "
            f"select from. Raise datasets.{facts.name}.classes, or ask for the baseline alone."
        )
    return classes


def neighbours(wildcards):
    facts = dataset(wildcards)
    if wildcards.baseline in OWN_BASELINES:
        facts = dataset(wildcards, classes=clusters_to_select_from(wildcards))
    return facts.neighbours
