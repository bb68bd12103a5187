"""Draw one seed's result as an HTML file. `before` holds the predictions before the retraining."""

from pathlib import Path
from typing import Any

import pandas as pd

from startover.clustering.matching import matched
from startover.datasets.manifest import FLAGS, class_names, training_rows, with_flags
from startover.discover.card import read_card
from startover.evaluation.accuracy import accuracy, purity
from startover.io.files import atomic, read_json
from startover.io.tables import read_features, read_table
from startover.report.charts import MAP_SIZE, PLOT, feature_map, training_charts
from startover.report.galleries import galleries
from startover.report.page import render
from startover.runs.provenance import settings_behind

CONFUSIONS = 10


def run(
    *,
    out: Path,
    manifest: Path,
    unreadable: Path,
    features: Path,
    pretrained: Path,
    predictions: Path,
    losses: Path,
    classifier: Path | None = None,
    before: Path | None = None,
    selections: Path | None = None,
    rounds: Path | None = None,
    truth: Path | None = None,
    numbers: Path | None = None,
    cropper: dict[str, Any],
    about: dict[str, Any],
    embedded: bool = False,
) -> None:
    def table(path: Path | None, *columns: str) -> pd.DataFrame:
        found = read_table(path) if path else pd.DataFrame(columns=list(columns))
        return found[found["seed"] == about["seed"]] if "seed" in found else found

    rows, hidden = training_rows(manifest), table(truth, "id", "truth")
    names = class_names(rows)
    rows = rows.assign(hash="") if embedded else rows  # it is the feature's, and not the image's
    assigned = with_flags(table(predictions))[["id", "cluster", "confidence", *FLAGS]]
    images = rows.merge(assigned).merge(hidden, how="left")
    vectors, plain = (read_features(path, images["id"].tolist()) for path in (features, pretrained))
    picked = table(selections, "id", "cluster", "round")
    summaries = table(rounds, "round", "omega", "validation")
    results = {"Before the retraining": table(before)} if before else {}
    results["After it" if before else about["method"]] = assigned
    page = render(
        galleries(images, vectors, plain, names, picked),
        {"outliers": images[images["outlier"]], "suspects": images[images["suspect"]]},
        report_card=classifier and read_card(classifier),
        copies=images["duplicate_of"].count(),
        numbers=read_json(numbers)["numbers"] if numbers else range(images["cluster"].max() + 1),
        upright=cropper["upright"],
        about=about | {"settings": settings_behind([predictions])},
        classes=images["cluster"].nunique(),
        labelled=int((rows["split"] == "labelled").sum()),
        map_size=MAP_SIZE,
        plot=PLOT,
        points=feature_map(images, vectors),
        rounds=summaries,
        charts=training_charts(table(losses), summaries),
        skipped=read_table(unreadable),
        accuracies=[
            (name, _judge(found.merge(hidden), names)) for name, found in results.items() if truth
        ],
        purities={number: _purity(part) for number, part in picked.merge(hidden).groupby("round")},
        confusions=_confusions(assigned.merge(hidden), names) if truth else [],
    )
    with atomic(out / "report.html") as temporary:
        temporary.write_text(page, encoding="utf-8")


def _purity(judged: pd.DataFrame) -> float | None:
    return purity(judged["cluster"].to_numpy(), judged["truth"].to_numpy())


def _judge(judged: pd.DataFrame, names: pd.Series) -> dict[str, float | None]:
    columns = (judged["cluster"], judged["truth"], judged["truth"].isin(names))
    return accuracy(*(column.to_numpy() for column in columns)) | {"purity": _purity(judged)}


def _confusions(judged: pd.DataFrame, names: pd.Series) -> list[tuple[str, int, str | None, int]]:
    wrong = judged[~matched(judged["cluster"].to_numpy(), judged["truth"].to_numpy())]
    pairs = wrong.value_counts(["truth", "cluster"]).head(CONFUSIONS).reset_index()
    return [(name, n, names.get(n), size) for name, n, size in pairs.itertuples(index=False)]
