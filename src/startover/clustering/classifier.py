"""The classifier that `discover` ends in. It takes the grouped images and further ones alike."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from startover.clustering.arrays import blocks, nearest
from startover.clustering.graph import link_weights
from startover.clustering.screening import COMPANY, ROUNDING
from startover.clustering.settling import Pull, softmax
from startover.clustering.whitening import Whitening

# Of a logistic regression for whether an image is in the right cluster, which
# `python -m benchmarks.yardstick fit` repeats. The first are the image's, the others its cluster's.
IMAGE_WEIGHTS = {"lead": 0.21, "votes": 1.59, "company": 0.69}
CLUSTER_WEIGHTS = {
    "constant": -4.51,
    "balanced": 0.95,
    "cohesion": 1.44,
    "usual_cohesion": 3.23,
    "rival": -0.16,
    "labels": 1.24,
    "agreement": -1.78,
    "size": -0.28,
}


class Verdict(NamedTuple):
    clusters: np.ndarray  # (N,)
    confidence: np.ndarray  # (N,) the chance that the cluster is right; 0 for an outlier
    outlier: np.ndarray  # (N,) bool


class Look(NamedTuple):
    """What the classifier sees of some images."""

    logits: np.ndarray  # (N, K)
    votes: np.ndarray  # (N, K) the shares of the neighbours' weight
    company: np.ndarray  # (N,) the cosine to the fourth nearest image, before the whitening
    closest: np.ndarray  # (N,) that to the nearest one


class Classifier(NamedTuple):
    mean: np.ndarray  # (D,)
    whitening: np.ndarray  # (D, D)
    centres: np.ndarray  # (K, D) unit rows, after the whitening
    bias: np.ndarray  # (K,)
    pull: np.ndarray  # (2,) of the means and of the votes
    trust: np.ndarray  # (K,) each cluster's part of the confidence's logit
    examples: np.ndarray  # (R, D) unit features of the images that were grouped
    members: np.ndarray  # (R,) their clusters
    neighbours: np.ndarray  # (1,) how many of them vote on an image
    company: np.ndarray  # (2,) the cosine below which an image is an outlier, and the usual company

    def __call__(self, features: np.ndarray) -> Verdict:
        """Of (N, D) unit features."""
        points, parts = (
            self.whiten(self.examples),
            blocks(len(features), 4 * len(self.centres) + 1024),
        )
        found = [self._judge(self.look(features[part], points)) for part in parts]
        return Verdict(*map(np.concatenate, zip(*found, strict=True)))

    def whiten(self, features: np.ndarray) -> np.ndarray:
        return Whitening(self.mean, self.whitening)(features)

    def look(self, features: np.ndarray, points: np.ndarray) -> Look:
        """`points` are the whitened examples. An image that is one does not vote for itself."""
        whitened, k = self.whiten(features), int(self.neighbours[0])
        near, cosines = nearest(whitened, k + 1, points)
        own = cosines[:, :1] > 1 - ROUNDING
        near, cosines = (np.where(own, each[:, 1:], each[:, :-1]) for each in (near, cosines))
        weights = link_weights(cosines)
        votes, plain = (
            np.zeros((len(near), len(self.centres)), np.float32),
            np.ones(near.shape, "f4"),
        )
        for rank, weight in enumerate((weights / weights.sum(axis=1, keepdims=True)).T):
            votes[np.arange(len(near)), self.members[near[:, rank]]] += weight
            plain[:, rank] = np.einsum("nd,nd->n", features, self.examples[near[:, rank]])
        company = np.sort(plain, axis=1)[:, -min(COMPANY, k)] if k else np.ones(len(near), "f4")
        logits = (
            Pull(self.pull[0], self.pull[1], steps=0).logits(whitened @ self.centres.T, votes)
            + self.bias
        )
        return Look(logits, votes, company, plain.max(axis=1, initial=-1))

    def clues(self, look: Look) -> dict[str, np.ndarray]:
        rows, best = np.arange(len(look.logits)), look.logits.argmax(axis=1)
        chance, usual = softmax(look.logits)[rows, best], self.company[1]
        return {
            "lead": np.log(chance / (1.001 - chance)),
            "votes": look.votes[rows, best],
            "company": np.log((1 - usual + 1e-3) / (1 - look.company + 1e-3)).clip(-2, 1),
        }

    def _judge(self, look: Look) -> Verdict:
        clusters, outlier = look.logits.argmax(axis=1), look.closest < self.company[0]
        odds = sum(IMAGE_WEIGHTS[name] * clue for name, clue in self.clues(look).items())
        confidence = ~outlier / (1 + np.exp(-odds - self.trust[clusters]))
        return Verdict(clusters, confidence.astype(np.float32), outlier)

    def tensors(self) -> Mapping[str, np.ndarray]:
        return {f"classifier.{name}": array for name, array in self._asdict().items()}
