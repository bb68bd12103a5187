"""SimGCD's prediction: the nearest prototype."""

import numpy as np

STUDENT_TEMPERATURE = 0.1  # of the classifier, in training too
ROWS_PER_BLOCK = 4096


def classify(features: np.ndarray, prototypes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cluster of each of (N, D) unit features, and its softmax probability."""
    directions = prototypes / np.linalg.norm(prototypes, axis=1, keepdims=True)
    clusters, confidences = [], []
    for start in range(0, len(features), ROWS_PER_BLOCK):
        logits = features[start : start + ROWS_PER_BLOCK] @ directions.T / STUDENT_TEMPERATURE
        clusters.append(logits.argmax(axis=1))
        confidences.append(1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1))
    return np.concatenate(clusters), np.concatenate(confidences)
