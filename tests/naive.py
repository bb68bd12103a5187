"""The formulas, written out in plain loops. Nothing here is shared with the package."""

import math
from fractions import Fraction
from itertools import permutations


def cosine(a, b):
    dot = math.fsum(float(x) * float(y) for x, y in zip(a, b, strict=True))
    return dot / math.hypot(*a) / math.hypot(*b)


def neighbours(features, k):
    """For each row, its (row, similarity) pairs."""
    result = []
    for i, a in enumerate(features):
        others = [(j, cosine(a, b)) for j, b in enumerate(features) if j != i]
        result.append(sorted(others, key=lambda pair: (-pair[1], pair[0]))[:k])
    return result


def scores(near, clusters):
    """Eq. 6 to 8: the corrected labels, the scores, and the support that breaks their ties."""
    corrected = []
    for pairs in near:
        votes = {}
        for j, similarity in pairs:
            votes.setdefault(clusters[j], []).append(similarity)
        corrected.append(min(votes, key=lambda c: (-len(votes[c]), -math.fsum(votes[c]), c)))
    score, support = [], []
    for i, pairs in enumerate(near):
        agreeing = [similarity for j, similarity in pairs if corrected[j] == clusters[i]]
        score.append(-math.log(len(agreeing) / len(pairs)) if agreeing else math.inf)
        support.append(math.fsum(agreeing))
    return corrected, score, support


def agreement(clusters, corrected, new):
    return [sum(y == c and z == c for y, z in zip(clusters, corrected, strict=True)) for c in new]


def omega(counts, gamma, cap):
    ordered = sorted(counts)
    position = Fraction(gamma) * (len(ordered) - 1)
    low, high = ordered[math.floor(position)], ordered[math.ceil(position)]
    return min(cap, math.floor(low + (position % 1) * (high - low)))


def automatic(counts, cap):
    """Try every gamma at which omega can change."""
    if omega(counts, 0, cap) > cap / 2:
        return 0, cap // 2
    ordered, gammas = sorted(counts), [Fraction(0)]
    for i in range(len(ordered) - 1):
        gap = ordered[i + 1] - ordered[i]
        gammas += [(i + Fraction(j, gap)) / (len(ordered) - 1) for j in range(1, gap + 1)]
    best = min(gammas, key=lambda gamma: (abs(omega(counts, gamma, cap) - cap / 2), gamma))
    return best, omega(counts, best, cap)


def select(clusters, score, support, new, size):
    chosen = []
    for c in new:
        members = [i for i, y in enumerate(clusters) if y == c]
        chosen += sorted(members, key=lambda i: (score[i], -support[i], i))[:size]
    return chosen


def best_matchings(clusters, truth):
    """Which images are right, under each of the best one-to-one matchings."""
    ids, classes = sorted(set(clusters)), sorted(set(truth))
    hits = []
    for order in permutations(classes + [None] * (len(ids) - len(classes)), len(ids)):
        match = dict(zip(ids, order, strict=True))
        hits.append([match[c] == y for c, y in zip(clusters, truth, strict=True)])
    most = max(map(sum, hits))
    return [right for right in hits if sum(right) == most]


def accuracies(clusters, truth, old_classes):
    """(All, Old, New) under each of the best matchings."""
    groups = (lambda y: True, lambda y: y in old_classes, lambda y: y not in old_classes)
    return [
        tuple(
            mean([100 * hit for hit, y in zip(right, truth, strict=True) if inside(y)], None)
            for inside in groups
        )
        for right in best_matchings(clusters, truth)
    ]


def mean(values, empty=0.0):
    return sum(values) / len(values) if values else empty


def softmax(row, temperature):
    powers = [math.exp(value / temperature) for value in row]
    return [power / sum(powers) for power in powers]


def loss_terms(z, cosines, labels, teacher):
    """SimGCD's five terms, from projections, class cosines and labels of 2B views."""
    views = range(len(z))
    other = [(i + len(z) // 2) % len(z) for i in views]
    labelled = [i for i in views if labels[i] >= 0]

    def contrast(i, positive, among, temperature):
        powers = {j: math.exp(cosine(z[i], z[j]) / temperature) for j in among if j != i}
        return -math.log(powers[positive] / sum(powers.values()))

    def supervised(i):
        positives = [j for j in labelled if j != i and labels[j] == labels[i]]
        return mean([contrast(i, j, labelled, 0.07) for j in positives])

    p = [softmax(row, 0.1) for row in cosines]
    q = [softmax(row, teacher) for row in cosines]
    classes = range(len(p[0]))
    m = [mean([p[i][k] for i in views]) for k in classes]
    return {
        "contrastive": mean([contrast(i, other[i], views, 1.0) for i in views]),
        "supcon": mean([supervised(i) for i in labelled]),
        "ce": mean([-math.log(p[i][labels[i]]) for i in labelled]),
        "distillation": mean(
            [-sum(q[other[i]][k] * math.log(p[i][k]) for k in classes) for i in views]
        ),
        "imbalance": math.log(len(m)) + sum(share * math.log(share) for share in m),
    }


def semi_supervised(features, labels, seeds):
    """GCD's k-means from these new centres: clusters and inertia, or None if a cluster empties."""

    def centre(members):
        return [mean(column) for column in zip(*members, strict=True)]

    def members(clusters, k):
        return [row for row, cluster in zip(features, clusters, strict=True) if cluster == k]

    centres = [centre(members(labels, k)) for k in range(max(labels) + 1)] + seeds
    numbers = range(len(centres))
    while True:
        clusters = [
            label if label >= 0 else min(numbers, key=lambda k: math.dist(row, centres[k]))
            for row, label in zip(features, labels, strict=True)
        ]
        if len(set(clusters)) < len(centres):
            return None
        before, centres = centres, [centre(members(clusters, k)) for k in numbers]
        if sum(map(math.dist, before, centres)) ** 2 < 1e-4:
            distances = (
                math.dist(row, centres[k]) for row, k in zip(features, clusters, strict=True)
            )
            return clusters, sum(distance**2 for distance in distances)
