"""SimGCD's prediction, the nearest prototype, and the like confidence for k-means."""

import numpy as np

from startover.tuning import PAPER

ROWS_PER_BLOCK = 4096


def classify(
    features: np.ndarray, prototypes: np.ndarray, temperature: float = PAPER.student_temperature
) -> tuple[np.ndarray, np.ndarray]:
    """The cluster of each of (N, D) unit features, and its softmax probability."""
    directions = prototypes / np.linalg.norm(prototypes, axis=1, keepdims=True)
    clusters, confidences = [], []
    for start in range(0, len(features), ROWS_PER_BLOCK):
        logits = features[start : start + ROWS_PER_BLOCK] @ directions.T / temperature
        clusters.append(logits.argmax(axis=1))
        confidences.append(1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1))
    return np.concatenate(clusters), np.concatenate(confidences)


def centre_confidence(
    features: np.ndarray, centres: np.ndarray, clusters: np.ndarray
) -> np.ndarray:
    """Each row's probability of its cluster, by a softmax over distances to (K, D) centres.

    For centres of unit length this is the classifier's probability.
    """
    halves, confidences = np.square(centres).sum(axis=1) / 2, []
    for start in range(0, len(features), ROWS_PER_BLOCK):
        rows = slice(start, start + ROWS_PER_BLOCK)
        logits = (features[rows] @ centres.T - halves) / PAPER.student_temperature
        own = np.take_along_axis(logits, clusters[rows, None], axis=1)
        confidences.append(1 / np.exp(logits - own).sum(axis=1))
    return np.concatenate(confidences)
