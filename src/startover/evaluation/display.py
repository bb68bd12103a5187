"""A table of results as Markdown and as a plot."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from startover.evaluation.comparison import GROUPS

COLOURS = {"all": "#1f2937", "old": "#2563eb", "new": "#ea580c"}
PANELS_ACROSS = 3


def _spread(group: str) -> Callable[[Any], str]:
    def cell(row: Any) -> str:
        deviation = f" ± {row[f'{group}_std']:.1f}" if f"{group}_std" in row else ""
        return f"{row[group]:.1f}{deviation}"

    return cell


# A heading, and the cell of a row. A row that lacks a value gets an empty cell.
CELLS: dict[str, Callable[[Any], str]] = {
    **{group.title(): _spread(group) for group in GROUPS},
    "Seeds": lambda row: f"{row['seeds']:.0f}",
    "Classes": lambda row: f"{row['classes']:.0f}",
    "Clean / selected": "{0[clean]:.0f} / {0[selected]:.0f}".format,
    "Round": lambda row: row["rounds"],
    "Seconds": lambda row: f"{row['seconds']:.3g}",
    "Images": lambda row: f"{row['images']:,.0f}",
    "K": lambda row: f"{row['neighbours']:.0f}",
    "Device": lambda row: row["device"],
    "Published All / Old / New": lambda row: " / ".join(str(row[f"published_{g}"]) for g in GROUPS),
    "Published clean / selected": "{0[published_clean]:.0f} / {0[published_selected]:.0f}".format,
    "Published seconds": lambda row: f"{row['published_seconds']:g}",
}


def markdown(title: str, table: pd.DataFrame, captions: dict[str, str], remark: str) -> str:
    """A section for each of our datasets, then one for each benchmark's other published rows."""
    parts = [f"# {title}"]
    ours = table["source"] == "ours"
    for name, rows in table[ours].groupby("dataset", sort=False):
        parts += [f"## {name}", captions.get(str(name), ""), _grid(rows)]
    for name, rows in table[~ours].groupby("dataset", sort=False):
        note = "Published figures for the whole benchmark under the paper's settings; not our runs."
        parts += [f"## {name}: published only", note, _grid(rows)]
    return "\n\n".join(filter(None, [*parts, remark])) + "\n"


def _grid(rows: pd.DataFrame) -> str:
    known = [row.dropna().to_dict() for _, row in rows.iterrows()]
    columns = {
        " ": [r["row"] + " (quoted by the paper)" * (r["source"] == "quoted") for r in known]
    }
    columns |= {heading: [_cell(cell, row) for row in known] for heading, cell in CELLS.items()}
    filled = [[heading, "---", *cells] for heading, cells in columns.items() if any(cells)]
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*filled, strict=True))


def _cell(cell: Callable[[Any], str], row: dict[Any, Any]) -> str:
    try:
        return cell(row)
    except KeyError:
        return ""


def plot(path: Path, title: str, table: pd.DataFrame, *, sweep: bool) -> None:
    ours = table[table["source"] == "ours"]
    timed = "seconds" in ours
    panels = [("", ours)] if timed else list(ours.groupby("dataset", sort=False))
    across = min(len(panels), PANELS_ACROSS)
    down = -(-len(panels) // across)
    figure = Figure((1 + 5 * across, 4 * down), dpi=150, layout="constrained")
    figure.suptitle(title)
    for number, (name, rows) in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number, title=str(name))
        if timed:
            _times(axes, rows)
        else:
            _accuracies(axes, rows, sweep=sweep)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", alpha=0.25)
        axes.legend(frameon=False, fontsize="small")
    figure.savefig(path, format="png")


def _label(axes: Axes, labels: Sequence[str]) -> np.ndarray:
    axes.set_xticks(range(len(labels)), labels, rotation=30, ha="right")
    axes.set_xlim(-0.5, len(labels) - 0.5)
    return np.arange(len(labels))


def _accuracies(axes: Axes, rows: pd.DataFrame, *, sweep: bool) -> None:
    places = _label(axes, rows["row"].tolist())
    # A row that validation or `auto` picks is no point on the axis.
    joined = sweep & ~rows["row"].str.contains("best|auto").to_numpy()
    for shift, (group, colour) in zip((0, -0.12, 0.12), COLOURS.items(), strict=True):
        means, spread = (rows[key].to_numpy(float) for key in (group, f"{group}_std"))
        axes.errorbar(places + shift, means, spread, fmt="o", color=colour, label=group.title())
        axes.plot((places + shift)[joined], means[joined], color=colour, alpha=0.5)
    if "published_all" in rows and rows["published_all"].notna().any():
        axes.plot(places, rows["published_all"], "kx", label="published All")
    axes.set_ylabel("accuracy, %")


def _times(axes: Axes, rows: pd.DataFrame) -> None:
    places = _label(axes, rows["dataset"].tolist())
    axes.semilogy(places, rows["seconds"], "o", color=COLOURS["old"], label="ours")
    if "published_seconds" in rows and rows["published_seconds"].notna().any():
        axes.plot(places, rows["published_seconds"], "kx", label="published")
    axes.set_ylabel("seconds")
