"""The classifier that `discover` ends in. It takes the grouped images and further ones alike."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from startover.clustering.arrays import blocks, nearest
from startover.discover.confidence import image_clues
from startover.discover.graph import link_weights
from startover.discover.screening import DENSITY_RANK, ROUNDING
from startover.discover.settling import vote_logits
from startover.discover.whitening import Whitening

PREFIX = "classifier."
EARLIER_CLUE_WEIGHTS = 0.21, 1.59, 0.69  # which models of the formats 3 and 4 do not hold


class Verdict(NamedTuple):
    clusters: np.ndarray  # (N,)
    confidence: np.ndarray  # (N,) the chance that the cluster is right; 0 for an outlier
    outlier: np.ndarray  # (N,) bool


class Scores(NamedTuple):
    logits: np.ndarray  # (N, K)
    votes: np.ndarray  # (N, K) the shares of the neighbours' weight
    density: np.ndarray  # (N,) the cosine to the fourth nearest example, before the whitening
    closest: np.ndarray  # (N,) that to the nearest one but the image itself
    copied: np.ndarray  # (N,) the example of which the image is a copy, or -1


class Classifier(NamedTuple):
    """A linear one on whitened features, with the votes of the nearest of R examples."""

    mean: np.ndarray  # (D,)
    whitening: np.ndarray  # (D, D)
    weights: np.ndarray  # (K, D)
    bias: np.ndarray  # (K,)
    vote_weight: np.ndarray  # (1,)
    neighbours: np.ndarray  # (1,) how many examples vote on an image
    clue_weights: np.ndarray  # of the image's own clues, in the confidence's logit
    trust: np.ndarray  # (K,) each cluster's part of that logit
    density: np.ndarray  # (2,) the cosine below which an image is an outlier, and the usual one
    examples: np.ndarray  # (R, D) unit features of the images that were grouped
    members: np.ndarray  # (R,) their clusters
    confidence: np.ndarray  # (R,)
    reach: np.ndarray  # (R,) the distance within which an image gets the example's verdict

    def __call__(self, features: np.ndarray) -> Verdict:
        """Of (N, D) unit features."""
        points, parts = self.whiten(self.examples), blocks(len(features), 4 * len(self.bias) + 1024)
        found = [self.judge(self.scores(features[part], points)) for part in parts]
        return Verdict(*map(np.concatenate, zip(*found, strict=True)))

    def whiten(self, features: np.ndarray) -> np.ndarray:
        return Whitening(self.mean, self.whitening)(features)

    def scores(self, features: np.ndarray, points: np.ndarray) -> Scores:
        """`points` are the whitened examples. An image that is one does not vote for itself."""
        whitened, k, rows = self.whiten(features), int(self.neighbours[0]), np.arange(len(features))
        near, cosines = nearest(whitened, k + 1, points)
        plain = np.stack([np.einsum("nd,nd->n", features, self.examples[n]) for n in near.T], 1)
        likest = near[rows, plain.argmax(axis=1)]
        copied = np.where(1 - plain.max(axis=1) < self.reach[likest], likest, -1)
        own = cosines[:, :1] > 1 - ROUNDING
        near, cosines, plain = (np.where(own, a[:, 1:], a[:, :-1]) for a in (near, cosines, plain))
        weights, votes = link_weights(cosines), np.zeros((len(near), len(self.bias)), np.float32)
        for rank, weight in enumerate((weights / weights.sum(axis=1, keepdims=True)).T):
            votes[rows, self.members[near[:, rank]]] += weight
        density = (
            np.sort(plain, axis=1)[:, -min(DENSITY_RANK, k)] if k else np.ones(len(near), "f4")
        )
        logits = whitened @ self.weights.T + self.vote_weight * vote_logits(votes) + self.bias
        return Scores(logits, votes, density, plain.max(axis=1, initial=-1), copied)

    def judge(self, scores: Scores) -> Verdict:
        logits, votes, density, closest, copied = scores
        clusters = logits.argmax(axis=1)
        clues = image_clues(logits, votes, density, self.density[1], clusters)
        odds = self.clue_weights @ np.stack(list(clues.values())) + self.trust[clusters]
        confidence = expit(odds).clip(1e-6) * (closest >= self.density[0])
        confidence = np.where(copied < 0, confidence, self.confidence[copied]).astype(np.float32)
        clusters = np.where(copied < 0, clusters, self.members[copied])
        return Verdict(clusters, confidence, confidence == 0)

    def tensors(self) -> Mapping[str, np.ndarray]:
        return {PREFIX + name: array for name, array in self._asdict().items()}


def from_tensors(tensors: Mapping[str, np.ndarray]) -> Classifier:
    """They are named without their prefix. Those of an earlier format give what they gave."""
    if "centres" not in tensors:
        return Classifier(**tensors)
    kept = {name: array for name, array in tensors.items() if name in Classifier._fields}
    return Classifier(
        **kept,
        weights=tensors["pull"][0] * tensors["centres"],
        vote_weight=tensors["pull"][1:],
        clue_weights=np.array(EARLIER_CLUE_WEIGHTS),
        density=tensors["company"],
        confidence=np.zeros(len(tensors["members"])),
        reach=np.full(len(tensors["members"]), -1),
    )
