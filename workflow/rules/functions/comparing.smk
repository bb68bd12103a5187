# The input functions of ../comparing.smk.

from startover.runs.grid import grid_of, shown_settings, usual_settings


@cache
@stop_on_mistake()
def grid():
    return grid_of(project.settings)


@stop_on_mistake()
def grid_rows(table):
    """By their files. A method has one row for all values of a setting that it does not use."""
    if table != grid().name:
        raise UserError(
            f"The setting `compare` describes the table '{grid().name}', not '{table}'."
        )
    rows = {}
    for name, method, changed in grid().rows():
        facts, file = result_of(name, method, changed)
        rows[file] = {"dataset": name, "method": method, "settings": shown_settings(facts, method)}
    return rows


def grid_look(wildcards):
    return {"rows": list(grid_rows(wildcards.table).values()), "usual": usual_settings()}
