"""The geometry of the report's map and line charts. page.html draws them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE

from startover.clustering.arrays import nearest

MAP_POINTS, LANDMARKS = 2_500, 400
MAP_SIZE = (1000, 560)
PLOT = (44, 12, 344, 148)  # left, top, right, bottom
MOST_POINTS = 200


class Chart(NamedTuple):
    title: str
    across: str
    lines: dict[str, list[tuple[float, float]]]
    xs: list[tuple[float, str]]  # the ticks' places and labels
    ys: list[tuple[float, str]]


def feature_map(images: pd.DataFrame, features: np.ndarray) -> pd.DataFrame:
    """A sample of the images, with `x` and `y` by t-SNE."""
    rows = np.sort(np.random.default_rng(0).permutation(len(images))[:MAP_POINTS])
    places = np.zeros((len(rows), 2))
    if len(rows) > 3 and features[rows].std(axis=0).max() > 1e-6:
        places = _layout(features[rows])
    unit = (places - places.min(axis=0)) / np.ptp(places, axis=0).clip(1e-9)
    x, y = ((0.03 + 0.94 * unit) * MAP_SIZE).round(1).T
    return images.iloc[rows].assign(x=x, y=y)


def _layout(features: np.ndarray) -> np.ndarray:
    """t-SNE places a few landmarks, which is quick. Other rows lie between their nearest ones."""
    landmarks = features[np.random.default_rng(0).permutation(len(features))[:LANDMARKS]]
    options = {"max_iter": 350, "random_state": 0, "angle": 0.8}
    start = "pca" if features.shape[1] > 1 else "random"
    places = TSNE(perplexity=min(15, len(landmarks) / 4), init=start, **options).fit_transform(
        landmarks
    )
    near, cosines = nearest(features, 3, landmarks)
    weights = (1.001 - cosines) ** -3.0
    return np.einsum("nk,nkd->nd", weights / weights.sum(axis=1, keepdims=True), places[near])


def line_chart(title: str, across: str, lines: Mapping[str, pd.Series]) -> Chart | None:
    """Each series is indexed by whole numbers. None if there is nothing to draw."""
    lines = {name: line.dropna() for name, line in lines.items() if line.notna().any()}
    if not lines:
        return None
    joined = pd.concat(lines.values())
    (first, last), (low, high) = ((values.min(), values.max()) for values in (joined.index, joined))
    low, high = (low - 1, high + 1) if low == high else (low, high)
    left, top, right, bottom = PLOT

    def x(value: float) -> float:
        return round(float(np.interp(value, (first - 0.2, last + 0.2), (left, right))), 1)

    def y(value: float) -> float:
        return round(float(np.interp(value, (low, high), (bottom, top))), 1)

    return Chart(
        title,
        across,
        {
            name: [(x(at), y(line[at])) for at in line.index[:: 1 + len(line) // MOST_POINTS]]
            for name, line in lines.items()
        },
        [(x(at), str(at)) for at in np.unique(np.linspace(first, last, 6).round().astype(int))],
        [(y(at), f"{at:.3g}") for at in np.linspace(low, high, 3)],
    )


def training_charts(losses: pd.DataFrame, rounds: pd.DataFrame) -> list[Chart]:
    by_round, charts = rounds.set_index("round"), []
    charts.append(
        line_chart("Images taken from each new cluster (ω)", "round", {"ω": by_round["omega"]})
    )
    validation = {"validation": by_round["validation"]}
    charts.append(line_chart("Accuracy on held-out labelled images, %", "round", validation))
    if len(losses):
        stages = {name: rows.set_index("epoch")["loss"] for name, rows in losses.groupby("stage")}
        in_rounds = "adapt" if "adapt" in stages else "round"
        selector = stages.pop(in_rounds, pd.Series(dtype=float)).reset_index(drop=True)
        charts.append(line_chart("Training loss", "epoch", {str(k): v for k, v in stages.items()}))
        selector.index += 1
        charts.append(
            line_chart("Loss in the rounds, one after another", "epoch", {"rounds": selector})
        )
    return [chart for chart in charts if chart]
