# The input functions of ../paper.smk.

from startover.runs.experiments import EXPERIMENTS, datasets_of


@stop_on_mistake()
def table_rows(wildcards):
    """Each row's result file, and what the table says about it."""
    if wildcards.table not in EXPERIMENTS:
        raise UserError(
            f"There is no table '{wildcards.table}'. {suggest(wildcards.table, list(EXPERIMENTS))}"
        )
    rows = []
    for name in datasets_of(wildcards.table, project.settings):
        facts = dataset_named(name)
        for label, method, changed in EXPERIMENTS[wildcards.table].rows(facts):
            timed = method == "search"
            pattern = rules.time_search.output.timing if timed else rules.evaluate.output.accuracy
            file = path(pattern, {"dataset": name, "method": method}, changed)
            row = {"dataset": name, "row": label, "layout": facts.layout, "file": file}
            rows.append(row | {"benchmark": facts.benchmark, "varies": list(changed)})
    return rows


def table_look(wildcards):
    rows, experiment = table_rows(wildcards), EXPERIMENTS[wildcards.table]
    return {"rows": rows, "title": experiment.title, "sweep": experiment.sweep}
