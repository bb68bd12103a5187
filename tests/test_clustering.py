import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from startover.clustering.batched import batched_kmeans
from startover.clustering.kmeans import restarts_for
from startover.clustering.matching import matched
from startover.clustering.naming import old_first
from startover.clustering.prototypes import centre_confidence, classify
from startover.clustering.semi_supervised import Problem, semi_supervised_kmeans
from startover.discover.grouping import estimate_count
from tests import naive


def planted(sizes, old, noise, seed=0, width=32):
    """Unit features, their classes, and labels for every other row of the first `old` classes."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    features = rng.normal(size=(len(sizes), width))[truth] + noise * rng.normal(
        size=(len(truth), width)
    )
    labels = np.where((truth < old) & (np.arange(len(truth)) % 2 == 0), truth, -1)
    return (features / np.linalg.norm(features, axis=1, keepdims=True)).astype("f4"), truth, labels


@given(st.integers(0, 10_000), st.integers(1, 3), st.integers(3, 7))
def test_the_iterations_equal_the_plain_algorithm(seed, old, count):
    features, _, labels = planted([12] * 5, old, noise=1.5, seed=seed, width=4)
    problem = Problem(features.astype("f8"), labels, count)
    seeds = problem.draw_seeds(1, np.random.default_rng(seed))[0]
    expected = naive.semi_supervised(
        features.tolist(), labels.tolist(), problem.free[seeds].tolist()
    )
    if expected:  # None if a cluster emptied, which the plain algorithm cannot handle
        found = problem.descend(seeds)
        assert found.clusters.tolist() == expected[0]
        assert found.inertia == pytest.approx(expected[1])


def test_seeds_are_drawn_in_proportion_to_the_squared_distance():
    features, labels = np.array([[0.0], [1.0], [2.0], [-3.0]]), np.array([0, -1, -1, -1])
    seeds = Problem(features, labels, 3).draw_seeds(20_000, np.random.default_rng(0))
    assert np.bincount(seeds[:, 0]) / 20_000 == pytest.approx(np.array([1, 4, 9]) / 14, abs=0.01)
    after_the_last = seeds[seeds[:, 0] == 2, 1]
    assert np.bincount(after_the_last) / len(after_the_last) == pytest.approx([0.2, 0.8], abs=0.015)


def test_planted_classes_are_found_and_labelled_rows_stay_even_where_they_do_not_fit():
    features, truth, labels = planted([30] * 8, old=4, noise=0.4)
    labels[-1] = 0
    clusters = semi_supervised_kmeans(features, labels, 8, seed=0).clusters
    assert (clusters[labels >= 0] == labels[labels >= 0]).all()
    assert matched(clusters[:-1], truth[:-1]).all()


def test_an_empty_cluster_starts_again():
    features, labels = np.array([[0.0], [10], [10.1], [20], [30]]), np.array([0, -1, -1, -1, -1])
    found = Problem(features, labels, 4).descend(np.array([0, 0, 0]))
    assert len(set(found.clusters[1:])) == 3
    assert found.inertia == pytest.approx(0.005)


@pytest.mark.parametrize("labels", [[0, -1, -1, -1], [0, 0, 2, 2], [0, 0, 0, -1]])
def test_duplicates_and_too_few_free_rows_give_no_nan(labels):
    found = semi_supervised_kmeans(np.ones((4, 3), "f4"), np.array(labels), 4, seed=0)
    assert np.isfinite(found.centres).all()
    assert found.inertia == pytest.approx(0, abs=1e-5)


def test_restarts_shrink_as_the_data_grows():
    sizes = (100, 8_144, 13_000, 130_000, 1_280_000)
    assert [restarts_for(rows, 100) for rows in sizes] == [100, 100, 76, 7, 1]


def test_old_classes_get_their_own_numbers_and_a_stranger_gets_none():
    clusters, labels = np.array([3, 3, 0, 0, 0, 1, 2]), np.array([0, 0, 1, 1, 2, -1, -1])
    assert old_first(clusters, labels, count=4, old=3).tolist() == [1, 3, 4, 0]


def test_the_confidence_of_unit_centres_is_the_classifiers():
    features, _, _ = planted([5] * 4, old=2, noise=2)
    clusters, expected = classify(features, features[::5])
    assert centre_confidence(features, features[::5], clusters) == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize(
    ("sizes", "old"),
    [
        ([40] * 6, 3),
        ([30] * 24, 12),
        ([30] * 8, 8),
        ([30] * 3, 1),
        ([60] * 5 + [20] * 5, 5),
        ([20] * 5 + [60] * 5, 5),
    ],
)
def test_distinct_classes_are_counted_exactly_whatever_their_sizes(sizes, old):
    features, _, labels = planted(sizes, old, noise=0.5)
    assert estimate_count(features, labels)[0] == len(sizes)


@pytest.mark.parametrize("known_in_pile", [0, 20])
def test_small_new_classes_are_seen_beside_large_sorted_ones(known_in_pile):
    features, truth, _ = planted([200] * 3 + [20] * 5, old=3, noise=0.6)
    labels = np.where((truth < 3) & (np.arange(700) % 200 >= known_in_pile), truth, -1)
    assert estimate_count(features, labels)[0] == 8


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_classes_are_counted_roughly(seed):
    features, _, labels = planted([40] * 30, old=15, noise=1.4, seed=seed)
    assert estimate_count(features, labels)[0] == pytest.approx(30, rel=0.2)


@given(st.lists(st.sampled_from([-1, -1, 0, 1]), max_size=8), st.booleans())
def test_the_count_is_a_possible_one_on_any_data(more, identical):
    labels = np.array([0, -1, *more])
    features = planted([len(labels)], 0, noise=0 if identical else 1)[0]
    assert labels.max() < estimate_count(features, labels)[0] <= len(labels)


@pytest.mark.parametrize("seed", range(3))
def test_the_batched_kmeans_is_as_good_as_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    points = (rng.normal(size=(12, 1, 6)) + 0.5 * rng.normal(size=(12, 40, 6))).reshape(-1, 6)
    clusters = batched_kmeans(torch.tensor(points), 12, seed)
    centres = np.stack([points[clusters == cluster].mean(0) for cluster in range(12)])
    distances = np.square(points[:, None] - centres).sum(2)
    assert (distances.argmin(1) == clusters).all()
    assert (
        distances.min(1).sum() < 1.03 * KMeans(12, n_init=10, random_state=0).fit(points).inertia_
    )
    assert len(set(batched_kmeans(torch.ones(5, 3), 2, seed))) == 1  # duplicates
