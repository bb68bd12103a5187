# The input functions of ../comparing.smk.

from startover.runs.grid import grid_of, shown_settings, usual_settings


@cache
@stop_on_mistake()
def grid():
    return grid_of(project.settings)


def grid_rows():
    """By their files. A method has one row for all values of a setting that it does not use."""
    rows = {}
    for name, method, changed in grid().rows():
        facts, file = result_of(name, method, changed)
        rows[file] = {"dataset": name, "method": method, "settings": shown_settings(facts, method)}
    return rows


@stop_on_mistake()
def grid_results(wildcards):
    rows = grid_rows()
    if (name := grid().table(rows)) != wildcards.table:
        raise UserError(f"The setting `compare` describes the table {name}, not {wildcards.table}.")
    return list(rows)


def grid_look(wildcards):
    return {"rows": list(grid_rows().values()), "usual": usual_settings()}
