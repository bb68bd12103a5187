"""What each of `discover`'s rounds trains on, and for how long."""

import math

import numpy as np
import pandas as pd

from startover.selection.choice import first_of_each

LAST_SHARE = 0.7  # of each cluster, which the last round trains on; earlier ones take less
STEPS, LEAST_EPOCHS = 40, 2
RATE = 0.004  # of a tensor's own length, in a training of STEPS steps


def share_of(round: int, rounds: int) -> float:
    return LAST_SHARE * (round + 0.5) / (rounds + 0.5)


def surest(predictions: pd.DataFrame, share: float) -> pd.DataFrame:
    """The most confident `share` of each cluster, rounded up."""
    clusters = predictions["cluster"].to_numpy()
    order = np.argsort(-predictions["confidence"].to_numpy(), kind="stable")
    return predictions.iloc[
        first_of_each(clusters, order, (share * np.bincount(clusters)).round(6))
    ]


def schedule(steps: int) -> tuple[int, float]:
    """The epochs of so many steps, and the rate. More steps are smaller, and stray no further."""
    epochs = max(LEAST_EPOCHS, math.ceil(STEPS / steps))
    return epochs, RATE * math.sqrt(STEPS / (epochs * steps))
