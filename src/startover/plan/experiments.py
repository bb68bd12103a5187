"""The paper's tables and figure, each as rows of a method under changed settings."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from startover.config import Settings
from startover.datasets.benchmarks.catalogue import BENCHMARKS
from startover.errors import UserError
from startover.evaluation import published
from startover.plan.data import Data
from startover.plan.finals import final_steps, settings_used
from startover.plan.location import RESULTS
from startover.plan.methods import PAPER_METHODS, with_selection
from startover.plan.step import File, Step

PAPER = "_paper"
SIX = ("cifar100", "imagenet_100", "cub", "scars", "aircraft", "pets")
TWO = ("cifar100", "cub")
GENERIC_NEIGHBOURS = (50, 100, 200, 250, 500)


class Row(NamedTuple):
    label: str
    method: str = "simgcd_sel"
    changes: dict[str, Any] = {}  # noqa: RUF012
    round: int | None = None  # to retrain from


class Experiment(NamedTuple):
    title: str
    datasets: tuple[str, ...]  # the paper's
    rows: Callable[[Data], list[Row]] | None  # None: the timing of the search
    sweep: bool = False  # whether the rows lie along an axis


def _methods(*names: str, **changes: Any) -> Callable[[Data], list[Row]]:
    return lambda _: [Row(name, name, changes) for name in names]


def _strategies(_: Data) -> list[Row]:
    strategies = ("random", "unconstrained", "neighbours")
    return [Row("none", "simgcd"), *(Row(name, changes={"strategy": name}) for name in strategies)]


def _neighbours(data: Data) -> list[Row]:
    values: Sequence[int]
    if data.settings.sweep_neighbours != "auto":
        values = data.settings.sweep_neighbours
    elif isinstance(data.neighbours, File):
        raise UserError(f"'{data.name}' has classes: auto, so list the K in sweep_neighbours.")
    elif data.neighbours == GENERIC_NEIGHBOURS[2]:
        values = GENERIC_NEIGHBOURS
    else:
        values = [max(1, data.neighbours * thirds // 3) for thirds in (1, 2, 3, 4, 6)]
    usable = sorted({min(k, data.size - 1) for k in values})
    return [Row(f"K = {k}", changes={"neighbours": k}) for k in usable]


def _losses(_: Data) -> list[Row]:
    return [Row(name, changes={"round_loss": name}) for name in ("supcon", "ce", "both")]


def _rounds(data: Data) -> list[Row]:
    numbers = range(1, data.settings.rounds + 1)
    return [*(Row(f"round {number}", round=number) for number in numbers), Row("best validated")]


def _gammas(data: Data) -> list[Row]:
    values = dict.fromkeys(data.settings.sweep_gamma)
    return [Row(f"gamma = {value}", changes={"gamma": value}) for value in values]


def _controls(data: Data) -> list[Row]:
    first, again = data.settings.baseline_epochs, data.settings.retrain_epochs
    lengths = sorted({again, first, first + again})
    rows = [Row(f"simgcd, {n} epochs", "simgcd", {"baseline_epochs": n}) for n in lengths]
    return [*rows, Row("simgcd_sel")]


EXPERIMENTS = {
    "table1": Experiment("Table 1: the methods", SIX, _methods(*PAPER_METHODS)),
    "table2": Experiment(
        "Table 2: at scale", ("imagenet_1k",), _methods("gcd", "simgcd", "simgcd_sel")
    ),
    "table3": Experiment("Table 3: selection strategies", TWO, _strategies),
    "table4": Experiment("Table 4: the number of neighbours", TWO, _neighbours, sweep=True),
    "table5": Experiment("Table 5: the rounds' losses", TWO, _losses),
    "table6": Experiment(
        "Table 6: with an estimated number of classes",
        ("cub", "pets"),
        _methods("simgcd", "simgcd_sel", classes="auto"),
    ),
    "table7": Experiment("Table 7: the time of one neighbour search", (*SIX, "imagenet_1k"), None),
    "figure2": Experiment("Figure 2: retraining from each round", ("cub",), _rounds, sweep=True),
    "gammas": Experiment("The size of the selection", ("cub",), _gammas, sweep=True),
    "control": Experiment("The baseline, trained shorter and longer", ("cub",), _controls),
}


def datasets_of(name: str, settings: Settings) -> list[str]:
    """Those that `paper_datasets` lists; or the user's own; or else the paper's."""
    if settings.paper_datasets != "auto":
        return list(dict.fromkeys(settings.paper_datasets))
    added = [own for own in settings.datasets if own not in (*BENCHMARKS, "digits")]
    return added or list(EXPERIMENTS[name].datasets)


def table_step(name: str, datasets: list[Data]) -> Step:
    experiment = EXPERIMENTS[name]
    results: list[File] = []
    rows: list[dict[str, Any]] = []
    for data in datasets:
        measure = partial(_accuracies, experiment.rows(data)) if experiment.rows else _timing
        for label, result, comparable in measure(data):
            results.append(result)
            benchmark = data.benchmark if comparable else None
            rows.append({"dataset": data.name, "row": label, "compare": benchmark})
    layouts = list(dict.fromkeys(data.dataset.layout for data in datasets))
    settings = {"name": name, "title": experiment.title, "sweep": experiment.sweep}
    shown = settings | {"layouts": layouts, "rows": tuple(rows)}
    return Step("tabulate", f"{RESULTS}/{PAPER}/steps/{name}", {"results": results}, shown)


def _accuracies(rows: list[Row], data: Data) -> list[tuple[str, File, bool]]:
    if not data.survey.has_truth:
        raise UserError(
            f"'{data.name}' has no hidden labels, so no table can show its accuracy. "
            "List the datasets for the tables in paper_datasets."
        )
    found = []
    for row in rows:
        varied, method = data.varied(**row.changes), PAPER_METHODS[row.method]
        if row.round:
            method = partial(with_selection, "simgcd", number=row.round)
        used = settings_used(varied, method(varied, varied.settings.seeds[0]))
        comparable = published.same_settings(data.benchmark, used, row.changes)
        found.append(
            (row.label, final_steps(varied, row.method, method)[-1]["acc.json"], comparable)
        )
    return found


def _timing(data: Data) -> list[tuple[str, File, bool]]:
    inputs: dict[str, Any] = {
        "manifest": data.manifest["manifest.parquet"],
        "features": data.pretrained,
    }
    settings = {"neighbours": data.neighbours, "device": data.settings.device}
    step = Step("time_search", f"{data.place}/pretrained", inputs, settings)
    used = {"backbone": data.settings.backbone, "neighbours": data.neighbours}
    return [("search", step["search.json"], published.same_settings(data.benchmark, used, {}))]
