# The input functions of ../selection.smk.


def of_round_before(name, wildcards, otherwise):
    before = int(wildcards.round) - 1
    file = rules.round.output[name] if before else otherwise
    return path(file, wildcards, round=before)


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
        facts = facts.varied(classes=clusters_to_select_from(wildcards))
    return facts.neighbours


@stop_on_mistake()
def named_round(wildcards):
    """A path with /from_round-2 takes that round in place of the best one."""
    number, rounds = changes_in_path(wildcards).get("from_round"), dataset(wildcards).rounds
    if number and number not in map(str, range(1, rounds + 1)):
        raise UserError(f"from_round-{number} names none of the {rounds} rounds.")
    return number and int(number)
