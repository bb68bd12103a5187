"""What is measured on one collection, and the figures of many."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.yardstick.draws import BURST, JUNK, Draw
from benchmarks.yardstick.peers import CLUSTERERS
from startover.discover.card import ReportCard
from startover.discover.grouping import group

MANY_LABELS = 100


def ours(collection: Draw) -> dict[str, float]:
    features, labels, truth = collection.features, collection.labels, collection.truth
    found, scored = group(features, labels), collection.scored
    right, confidence = collection.right(found.clusters), found.confidence[scored]
    card, old = ReportCard(found.check, range(labels.max() + 1)), truth[scored] <= labels.max()
    wrong_labels = (labels >= 0) & (labels != truth)
    bursts = [truth == number for number in (BURST, BURST - 1) if (truth == number).any()]
    confirmed = np.flatnonzero(scored & (found.clusters == truth) & (truth <= labels.max()))[:1]
    more = labels.copy()
    more[confirmed] = truth[confirmed]
    again = group(features, more, named=more >= 0).clusters
    return {
        "discover": collection.accuracy(found.clusters),
        "pinned": collection.pinned_accuracy(found.clusters),
        "ratio": len(found.classifier.bias) / collection.count,
        "labelled": (labels >= 0).sum(),
        "card_error": 100 * (card.accuracy - right[old].mean()) if old.any() else np.nan,
        "confidence_error": 100 * (confidence.mean() - right.mean()),
        "moved": 100 - 100 * _agreement(collection, found.clusters, again)
        if len(confirmed)
        else np.nan,
        "junk": (truth == JUNK).sum(),
        "junk_caught": found.outlier[truth == JUNK].sum(),
        "good": scored.sum(),
        "good_caught": found.outlier[scored].sum(),
        "wrong": wrong_labels.sum(),
        "wrong_caught": found.suspect[wrong_labels].sum(),
        "flagged": found.suspect.sum() * wrong_labels.any(),
        "bursts": len(bursts),
        "burst_classes": sum(_is_a_class(burst, found.clusters) for burst in bursts),
        "error": 100 - 100 * right.mean(),
        "surer_error": 100 - 100 * right[confidence >= np.median(confidence)].mean(),
    }


def _agreement(collection: Draw, before: np.ndarray, after: np.ndarray) -> float:
    return replace(collection, truth=before).right(after).mean()


def _is_a_class(burst: np.ndarray, clusters: np.ndarray) -> bool:
    return any(burst[clusters == cluster].mean() > 0.9 for cluster in set(clusters[burst]))


def summary(table: pd.DataFrame) -> pd.Series:
    """`table` has a row for each collection: its kind, our scores and the peers'."""
    sums, best = table.sum(numeric_only=True), table[list(CLUSTERERS)].mean().idxmax()
    lead, closed = table["discover"] - table[best], table.query("new == 'none' and labels == 5")
    ratios = table.query("labels >= 5 or 0 < labels < 1")["ratio"]
    many = table[table["labelled"] >= MANY_LABELS]
    figures = table[["discover", "pinned", *CLUSTERERS]].mean().to_dict() | {
        "collections": len(table),
        "lead over the best peer": lead.mean(),
        "its standard error": lead.sem(),
        "nothing new, 5 labels: right names": closed["pinned"].mean(),
        "the same by logistic regression": closed["logistic"].mean(),
        "count from 5 labels: median error %": 100 * (ratios - 1).abs().median(),
        "its median ratio": ratios.median(),
        "off by 2, % of collections": 100 * (np.log2(ratios).abs() >= 1).mean(),
        "count without labels: median error %": 100
        * (table.query("labels == 0")["ratio"] - 1).abs().median(),
        "card: mean distance": table["card_error"].abs().mean(),
        "card: bias": table["card_error"].mean(),
        "card: within 8, %": 100 * (table["card_error"].dropna().abs() <= 8).mean(),
        "card, 100 labels: within 8, %": 100 * (many["card_error"].abs() <= 8).mean(),
        "confidence, 100 labels: mean distance": many["confidence_error"].abs().mean(),
        "confidence, 100 labels: within 10, %": 100 * (many["confidence_error"].abs() <= 10).mean(),
        "confidence, 100 labels: worst": many["confidence_error"].abs().max(),
        "error": table["error"].mean(),
        "error of the surer half": table["surer_error"].mean(),
        "a confirmation moves %: mean": table["moved"].mean(),
        "its median": table["moved"].median(),
        "junk caught %": 100 * sums["junk_caught"] / max(1, sums["junk"]),
        "good images caught %": 100 * sums["good_caught"] / sums["good"],
        "wrong labels caught %": 100 * sums["wrong_caught"] / max(1, sums["wrong"]),
        "flagged for each wrong one": sums["flagged"] / max(1, sums["wrong"]),
        "bursts that are a class %": 100 * sums["burst_classes"] / max(1, sums["bursts"]),
    }
    return pd.Series(figures)
