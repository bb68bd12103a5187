"""Show the results of a grid as CSV, Markdown and LaTeX. `rows` describes each of `results`."""

from pathlib import Path
from typing import Any

from startover.evaluation import ablation
from startover.io.files import atomic, read_json
from startover.io.tables import write_csv


def run(*, out: Path, results: list[Path], described: str, table: str) -> None:
    """The file `described` holds the `rows`, and the settings' `usual` values."""
    found, about = [read_json(path) for path in results], read_json(Path(described))
    rows: list[dict[str, Any]] = about["rows"]
    figures, caption = (
        ablation.tabulated(rows, found),
        ablation.caption(rows, found, about["usual"]),
    )
    write_csv(out / f"{table}.csv", figures.round(3))
    texts = {"md": ablation.markdown(figures, caption), "tex": ablation.latex(figures, caption)}
    for suffix, text in texts.items():
        with atomic(out / f"{table}.{suffix}") as temporary:
            temporary.write_text(text, encoding="utf-8")
    print(f"{texts['md']}\nThis table is {out / table}.csv, .md and .tex.", flush=True)
