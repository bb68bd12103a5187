"""What the report shows of each cluster."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from startover.clustering.arrays import class_means, unit
from startover.clustering.doubt import doubtful

THUMBNAILS = 5_000  # in all, so that the file stays small however many images there are
MOST_TYPICAL, LEAST_TYPICAL = 24, 2


@dataclass
class Gallery:
    cluster: int
    label: str | None  # None for a discovered cluster
    size: int  # of unlabelled images
    doubts: int
    typical: pd.DataFrame
    doubtful: pd.DataFrame
    selected: pd.DataFrame  # with `rounds`, the set of those that took the image
    selected_in_all: int
    nearest: tuple[str, float] | None  # another known class, and the cosine between the means
    commonest: list[tuple[str, float]] = field(default_factory=list)  # true classes and shares


def _means(features: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    return unit(class_means(features, groups, count))


def _spread(picks: pd.DataFrame, count: int) -> pd.DataFrame:
    """From the image that most rounds selected to one that fewest did."""
    order = np.argsort(-picks["rounds"].map(len).to_numpy(int), kind="stable")
    return picks.iloc[order[np.linspace(0, len(order) - 1, min(count, len(order))).astype(int)]]


def galleries(
    images: pd.DataFrame,
    features: np.ndarray,
    pretrained: np.ndarray,
    names: pd.Series,
    selections: pd.DataFrame,
) -> list[Gallery]:
    """One for each cluster that got unlabelled images, the largest first.

    `images` joins manifest, predictions and truth, for the rows of both kinds of features.
    """
    clusters = images["cluster"].to_numpy()
    means = _means(features, clusters, clusters.max() + 1)
    # Training pushes all clusters apart, so only the pretrained features tell which are alike.
    known = _means(pretrained, images["class_index"].to_numpy(), len(means))[: len(names)]
    closeness = _means(pretrained, clusters, len(means)) @ known.T
    closeness[np.diag_indices(len(names))] = -1
    images = images.assign(typicality=np.einsum("nd,nd->n", features, means[clusters]))
    found = images[images["label"].isna() & ~images["outlier"]]
    found = found.assign(confidence=found["confidence"].fillna(found["typicality"]))
    found = found.assign(doubtful=doubtful(found))
    taken = selections.groupby(["cluster", "id"])["round"].agg(set).rename("rounds").reset_index()
    taken = taken.merge(images[["id", "path", "hash"]])
    most = int(
        np.clip(THUMBNAILS // max(1, 2 * found["cluster"].nunique()), LEAST_TYPICAL, MOST_TYPICAL)
    )
    result = []
    for cluster in found["cluster"].value_counts().index:
        members, picks = found[found["cluster"] == cluster], taken[taken["cluster"] == cluster]
        shares, distinct = (
            members["truth"].value_counts(normalize=True),
            members["duplicate_of"].isna(),
        )
        nearest = closeness[cluster].argmax() if len(names) else None
        result.append(
            Gallery(
                cluster,
                names.get(cluster),
                len(members),
                int(members["doubtful"].sum()),
                members[~members["doubtful"] & distinct].nlargest(most, "typicality"),
                members[members["doubtful"]].nsmallest(most // 2, "confidence"),
                _spread(picks, most // 2),
                len(picks),
                None if nearest is None else (names[nearest], float(closeness[cluster, nearest])),
                [(str(name), share) for name, share in shares.head(3).items()],
            )
        )
    return result
