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
        wait_for_download(name)
        facts = publisher.asked(name, "kmeans", {})
        for label, method, changed in EXPERIMENTS[wildcards.table].rows(facts):
            if method == "search":
                file = places.stored(facts, "pretrained/search.json")
            else:
                file = result_of(name, method, changed)[1]
            row = {"dataset": name, "row": label, "layout": facts.layout, "file": file}
            rows.append(row | {"benchmark": facts.benchmark, "varies": list(changed)})
    return rows


def table_look(wildcards):
    rows, experiment = table_rows(wildcards), EXPERIMENTS[wildcards.table]
    return {"rows": rows, "title": experiment.title, "sweep": experiment.sweep}
