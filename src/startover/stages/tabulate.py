"""Show an experiment's results as CSV, Markdown and a plot. `rows` names each of `results`."""

from pathlib import Path
from typing import Any

from startover.evaluation.comparison import compare
from startover.evaluation.display import markdown, plot
from startover.evaluation.published import REMARKS
from startover.io.files import atomic, read_json
from startover.io.tables import write_csv


def run(
    *,
    out: Path,
    results: list[Path],
    rows: list[dict[str, Any]],
    table: str,
    title: str,
    sweep: bool,
) -> None:
    found = [read_json(path) for path in results]
    layouts = list(dict.fromkeys(row["layout"] for row in rows))
    figures = compare(table, rows, found, layouts)
    write_csv(out / f"{table}.csv", figures.round(3))
    datasets = {result["dataset"] for result in found if "dataset" in result}
    captions = {own: _caption([r for r in found if r["dataset"] == own]) for own in datasets}
    with atomic(out / f"{table}.md") as temporary:
        text = markdown(title, figures, captions, REMARKS.get(table, ""))
        temporary.write_text(text, encoding="utf-8")
    with atomic(out / f"{table}.png") as temporary:
        plot(temporary, title, figures, sweep=sweep)


def _caption(results: list[dict[str, Any]]) -> str:
    """What the data is, and the settings on which the rows agree."""
    settings = [pair for result in results for pair in result["settings"].items()]
    shared = {k: v for k, v in settings if all(v == other for key, other in settings if key == k)}
    subset = results[0]["subset"]
    return (
        (f"A subset, not the benchmark: {subset}. " if subset else "")
        + "Accuracy in percent on the unlabelled training images; mean ± deviation of the seeds. "
        + f"Settings: {', '.join(f'`{key}: {value}`' for key, value in shared.items())}."
    )
