"""The paper's tables and figure, each as rows of a method under changed settings."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from startover.datasets.benchmarks.catalogue import BENCHMARKS
from startover.errors import UserError
from startover.runs.facts import Facts
from startover.runs.settings import Settings

PAPER_METHODS = ("kmeans", "gcd", "gcd_all", "gcd_sel", "simgcd", "simgcd_all", "simgcd_sel")
SIX = ("cifar100", "imagenet_100", "cub", "scars", "aircraft", "pets")
TWO = ("cifar100", "cub")
GENERIC_NEIGHBOURS = (50, 100, 200, 250, 500)


class Row(NamedTuple):
    label: str
    method: str = "simgcd_sel"
    changes: dict[str, Any] = {}  # noqa: RUF012


class Experiment(NamedTuple):
    title: str
    datasets: tuple[str, ...]  # the paper's
    rows: Callable[[Facts], list[Row]]
    sweep: bool = False  # whether the rows lie along an axis


def _methods(*names: str, **changes: Any) -> Callable[[Facts], list[Row]]:
    return lambda _: [Row(name, name, changes) for name in names]


def _strategies(_: Facts) -> list[Row]:
    strategies = ("random", "unconstrained", "neighbours")
    return [Row("none", "simgcd"), *(Row(name, changes={"strategy": name}) for name in strategies)]


def _neighbours(facts: Facts) -> list[Row]:
    values: Sequence[int]
    if facts.sweep_neighbours != "auto":
        values = facts.sweep_neighbours
    elif facts.neighbours == "auto":
        raise UserError(f"'{facts.name}' has classes: auto, so list the K in sweep_neighbours.")
    elif facts.neighbours == GENERIC_NEIGHBOURS[2]:
        values = GENERIC_NEIGHBOURS
    else:
        values = [max(1, facts.neighbours * thirds // 3) for thirds in (1, 2, 3, 4, 6)]
    usable = sorted({min(k, facts.size - 1) for k in values})
    return [Row(f"K = {k}", changes={"neighbours": k}) for k in usable]


def _losses(_: Facts) -> list[Row]:
    return [Row(name, changes={"round_loss": name}) for name in ("supcon", "ce", "both")]


def _rounds(facts: Facts) -> list[Row]:
    numbers = range(1, facts.rounds + 1)
    return [
        *(Row(f"round {number}", changes={"from_round": number}) for number in numbers),
        Row("best validated"),
    ]


def _gammas(facts: Facts) -> list[Row]:
    values = dict.fromkeys(facts.sweep_gamma)
    return [Row(f"gamma = {value}", changes={"gamma": value}) for value in values]


def _controls(facts: Facts) -> list[Row]:
    first, again = facts.baseline_epochs, facts.retrain_epochs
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
    "table7": Experiment(
        "Table 7: the time of one neighbour search", (*SIX, "imagenet_1k"), _methods("search")
    ),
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
