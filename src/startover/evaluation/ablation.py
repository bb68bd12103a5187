"""Results of a grid of settings as one table: as data, as Markdown and as LaTeX."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

MEASURES = {"all": "All", "old": "Old", "new": "New", "nmi": "NMI", "ari": "ARI"}
MEASURES |= {"test_all": "Test All", "test_old": "Test Old", "test_new": "Test New"}
UNUSED = "-"  # in the row of a method that does not use the setting
LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}

Row = Mapping[str, Any]  # its `dataset`, its `method`, and the `settings` that decide it, as text


def differing(rows: Sequence[Row]) -> list[str]:
    """The settings of which the rows have more than one value."""
    names = dict.fromkeys(name for row in rows for name in row["settings"])
    values = {name: {row["settings"].get(name) for row in rows} - {None} for name in names}
    return [name for name in names if len(values[name]) > 1]


def tabulated(rows: Sequence[Row], results: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """`results` holds each row's acc.json."""
    table, names = [], differing(rows)
    for row, result in zip(rows, results, strict=True):
        cells = {"dataset": row["dataset"], "method": row["method"]}
        cells |= {name: row["settings"].get(name) for name in names}
        for measure in MEASURES:
            figures = result.get("test") if measure.startswith("test_") else result
            key = measure.removeprefix("test_")
            cells[measure] = figures and figures.get(key)
            cells[f"{measure}_std"] = figures and figures["std"].get(key)
        table.append(cells | {"seeds": len(result["seeds"])})
    return pd.DataFrame(table).astype({m + s: float for m in MEASURES for s in ("", "_std")})


def caption(rows: Sequence[Row], results: Sequence[Mapping[str, Any]], usual: Row) -> str:
    """`usual` holds the settings' defaults as text."""
    names, seeds = differing(rows), [seed["seed"] for seed in results[0]["seeds"]]
    keys = [key for key in ("dataset", "method") if len({row[key] for row in rows}) > 1]
    shared = {n: value for row in rows for n, value in row["settings"].items() if n not in names}
    named = [f"{n} {value}" for n, value in shared.items() if value != usual[n] or n == "backbone"]
    spread = "the mean ± deviation of seeds" if seeds[1:] else "without a deviation, of seed"
    sentences = [f"The rows differ in {', '.join([*keys, *names])}."] * bool(keys or names)
    sentences.append(f"Figures are in percent, {spread} {', '.join(map(str, seeds))}.")
    sentences += [f"All share {', '.join(named)}; other settings are the defaults."] * bool(named)
    subsets = {result["dataset"]: result["subset"] for result in results if result["subset"]}
    sentences += [f"{name} is a subset, not the benchmark: {subsets[name]}." for name in subsets]
    if accepted := {each["stage"] for result in results for each in result.get("accepted", [])}:
        sentences.append(f"Earlier code made some steps of {', '.join(sorted(accepted))}.")
    return " ".join(sentences)


def _grid(table: pd.DataFrame) -> tuple[list[list[str]], int]:
    """The heading and the rows as text, and how many columns name a row."""
    names = list(table.columns[: table.columns.get_loc("all")])
    columns = [[name, *table[name].fillna(UNUSED)] for name in names]
    for measure, heading in MEASURES.items():
        if table[measure].notna().any():
            pairs = table[[measure, f"{measure}_std"]].to_numpy()
            cells = (" ± ".join(f"{x:.1f}" for x in pair if pd.notna(x)) for pair in pairs)
            columns.append([heading, *(cell or UNUSED for cell in cells)])
    return [list(row) for row in zip(*columns, strict=True)], len(names)


def markdown(table: pd.DataFrame, words: str) -> str:
    (heading, *rows), names = _grid(table)
    quoted = [[*(f"`{cell}`" for cell in row[:names]), *row[names:]] for row in rows]
    lines = [heading, ["---"] * names + ["---:"] * (len(heading) - names), *quoted]
    cells = ((cell.replace("|", r"\|") for cell in line) for line in lines)
    words = re.sub(r"[\\`*<\[]", r"\\\g<0>", words)
    return words + "\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in cells)


def latex(table: pd.DataFrame, words: str) -> str:
    """It needs the packages booktabs and graphicx. A table wider than the text is shrunk."""
    grid, names = _grid(table)
    heading, *rows = (" & ".join(map(_escaped, row)) + r" \\" for row in grid)
    lines = [r"% \usepackage{booktabs, graphicx}", r"\begin{table}", r"\centering"]
    lines += [rf"\caption{{{_escaped(words)}}}"]
    lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
    lines += [rf"\begin{{tabular}}{{{'l' * names}{'r' * (len(grid[0]) - names)}}}", r"\toprule"]
    lines += [heading, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}}"]
    return "\n".join([*lines, r"\end{table}", ""])


def _escaped(text: str) -> str:
    return text.translate(str.maketrans(LATEX))
