"""Which members of a cluster deserve a second look."""

import pandas as pd

DOUBTFUL_SHARE = 0.2
SURE = 0.95


def doubtful(predictions: pd.DataFrame) -> pd.Series:
    """The least confident fifth of each cluster, unless all but sure.

    A rank, because the confidences are not calibrated: their level varies with the data.
    """
    rank = predictions.groupby("cluster")["confidence"].rank(method="first", pct=True)
    return (rank <= DOUBTFUL_SHARE) & (predictions["confidence"] < SURE)
