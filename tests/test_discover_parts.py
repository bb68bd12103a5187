"""The mathematics of `discover`'s parts, against oracles."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import block_diag
from scipy.stats import mannwhitneyu
from sklearn.linear_model import Ridge

from startover.clustering import arrays
from startover.clustering.arrays import nearest, unit
from startover.discover import copies, novelty, sample, settling, whitening
from startover.discover.card import ReportCard
from startover.discover.checking import NEW, Check, folds_of
from startover.discover.graph import build_graph, cohesion, neighbour_links, walk
from startover.discover.merging import Hierarchy
from startover.discover.preparing import neighbours_for
from startover.discover.rounds import schedule, surest
from tests.test_clustering import planted


@given(st.integers(0, 10_000), st.integers(2, 70), st.data())
@settings(max_examples=25)
def test_the_nearest_rows_are_those_of_a_full_sort(seed, count, data):
    rows, k = (
        np.random.default_rng(seed).normal(size=(count, 5)),
        data.draw(st.integers(0, count - 1)),
    )
    products = rows @ rows.T
    np.fill_diagonal(products, -np.inf)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrays, "CELLS_PER_BLOCK", 7 * count)
        assert (arrays.nearest(rows.astype("f4"), k)[0] == np.argsort(-products)[:, :k]).all()


def test_the_whitening_is_the_inverse_root_of_the_scatter_between_neighbours(monkeypatch):
    monkeypatch.setattr(whitening, "CLOSE", -99)
    features = planted([9, 30, 20, 14], old=0, noise=1, width=6)[0]
    mean, matrix = whitening.fit_whitening(features, 3)
    differences = (features[:, None] - features[nearest(unit(features - mean), 3)[0]]).reshape(
        -1, 6
    )
    scatter = differences.T @ differences
    ridged = scatter / scatter.diagonal().mean() + whitening.RIDGE * (1 + 6 / 73) * np.eye(6)
    np.testing.assert_allclose(matrix.T @ ridged @ matrix, np.eye(6), atol=1e-4)


def test_a_left_out_score_is_that_of_a_ridge_regression_without_the_row():
    features, truth, labels = planted([15, 20, 12], old=2, noise=1, width=8)
    discriminant = settling.Discriminant(build_graph(features, 0), labels)
    shares, weights = np.eye(3, dtype="f4")[truth], discriminant.weights[:, 0]
    rows, targets = discriminant.rows, shares - np.average(shares, 0, weights)
    penalty = np.eye(8) - rows.T @ (rows * weights[:, None])  # the whole scatter has become I
    rows = rows @ np.linalg.inv(np.linalg.cholesky(penalty)).T
    for row, found in enumerate(discriminant.left_out(shares)[0]):
        others = np.arange(47) != row
        ridge = Ridge(fit_intercept=False).fit(rows[others], targets[others], weights[others])
        np.testing.assert_allclose(found, ridge.predict(rows[[row]])[0], atol=2e-3)


def test_the_graph_weighs_neighbours_by_rank_and_cosine_from_both_ends():
    angles = np.array([0, 0.1, 0.3, 1.0])
    graph = neighbour_links(
        *nearest(np.c_[np.cos(angles), np.sin(angles)].astype("f4"), 2)
    ).toarray()
    a, b, c, d = (np.cos([0.3, 0.2, 0.3, 0.9]) / np.cos([0.1, 0.1, 0.2, 0.7])) ** 2 / np.e
    expected = [[0, 2, a + c, 0], [2, 0, 1 + b, d], [a + c, 1 + b, 0, 1], [0, d, 1, 0]]
    np.testing.assert_allclose(graph, expected, rtol=1e-5)


def test_the_sketched_walks_overlap_as_the_whole_ones_do():
    graph = neighbour_links(*nearest(planted([25] * 4, 0, noise=1.5)[0], 12))
    dense = graph.toarray().astype(float)
    step = np.eye(100) + dense / np.sqrt(np.outer(dense.sum(0), dense.sum(0)))
    whole = unit(np.linalg.matrix_power(step, 10))
    sketch = walk(graph, np.random.default_rng(0).normal(size=(100, 256)))
    assert np.abs(whole @ whole.T - sketch @ sketch.T).mean() < 0.06 < (whole @ whole.T).std()


def test_cohesion_is_the_share_of_weight_that_stays_inside():
    triangles = block_diag([np.ones((3, 3)) - np.eye(3)] * 2, format="csr")
    assert cohesion(triangles, np.array([0, 0, 0, 1, 1, 2])).tolist() == [1, 0.5, 0]


def test_a_hierarchy_is_cut_after_its_first_merges():
    hierarchy = Hierarchy(*map(np.array, ([0, 1, 2, 3, 3], [2, 1, 0], [3, 2, 1], [4, 1, -2])))
    cuts = [hierarchy.cut(count).tolist() for count in (4, 3, 2, 1)]
    assert cuts == [[0, 1, 2, 3, 3], [0, 1, 2, 2, 2], [0, 1, 1, 1, 1], [0] * 5]
    assert hierarchy.likeliest_count() == 2


def test_the_neighbours_follow_the_size_of_the_clusters():
    assert [neighbours_for(np.arange(40).repeat(size)) for size in (6, 14, 30)] == [5, 7, 25]


@pytest.mark.parametrize("old", [2, 5, 8])
def test_the_labels_tell_which_share_of_the_rest_is_known(old):
    features, truth, labels = planted([200] * 8, old, noise=0.7)
    found = novelty.measure_novelty(build_graph(features, 0), labels)
    assert found.known_share == pytest.approx((truth < old)[labels < 0].mean(), abs=0.05)
    assert (found.surprise > 3) == (old < 8)


def test_the_ranks_within_each_class_are_those_of_mann_and_whitney():
    scores, fitted, free = (
        np.random.default_rng(0).normal(size=90),
        *np.indices((3, 30)).reshape(2, -1),
    )
    free, held = free < 20, np.flatnonzero(free >= 20)
    found = novelty._higher(fitted, scores, free, held).reshape(3, 10)
    for shares, own in zip(found, scores.reshape(3, 30), strict=True):
        assert shares.sum() == pytest.approx((mannwhitneyu(own[:20], own[20:]).statistic + 5) / 21)


def test_a_large_loose_class_with_few_labels_does_not_look_new():
    surprises = []
    for seed in range(8):
        features, truth, _ = planted([600, 30, 30, 30, 30], old=0, noise=0.7, seed=seed)
        features[:600] = planted([600], old=0, noise=1.4, seed=seed)[0]
        labels = np.where(pd.Series(truth).groupby(truth).cumcount() < 8, truth, -1)
        surprises.append(novelty.measure_novelty(build_graph(features, 0), labels).surprise)
    assert np.mean(surprises) < 1  # each is a standard normal number if nothing is new


@given(st.lists(st.tuples(st.integers(-1, 3), st.booleans()), min_size=1, max_size=40))
def test_each_free_label_is_held_back_once_and_no_class_loses_all(rows):
    labels, fixed = map(np.array, zip(*rows, strict=True))
    folds = folds_of(labels, fixed)
    wanted = [n >= 0 and not stays and (labels == n).sum() > 1 for n, stays in rows]
    assert (folds >= 0).tolist() == wanted
    for fold in range(5):
        assert set(labels[folds != fold]) >= set(labels) - {-1}


def test_the_report_card_counts_names_and_confusions():
    own, landed = np.array([[0, 0, 0, 0, 1, 1], [0, 1, 1, NEW, 1, 1]])
    card = ReportCard(Check(own, landed, np.array([2, 2, 2, 2, 1, 1]) / 10), ["ant", "bee", "fly"])
    assert card.accuracy == pytest.approx(0.4)
    assert card.classes.fillna({"accuracy": -1, "as_new": -1, "taken_for": ""}).values.tolist() == [
        ["ant", 4, 0.25, 0.25, "bee"],
        ["bee", 2, 1, 0, ""],
        ["fly", 0, -1, -1, ""],
    ]
    assert card.headline.endswith("1 of the 3 classes could not be checked.")
    assert str(card).splitlines()[1:] == [
        "Weakest classes: ant (25%).",
        "Commonest confusions: ant as bee (2), ant as a new class (1).",
    ]


@pytest.mark.parametrize("cell", [4000, 40])
def test_a_copy_is_near_its_own_original_however_a_chain_goes_on(monkeypatch, cell):
    monkeypatch.setattr(copies, "CELL_ROWS", cell)
    photos = planted([60] * 3, 0, noise=0.7)[0]
    steps = np.linspace(0.01, 0.99, 130, dtype="f4")[:, None]
    features = np.vstack([photos, unit(steps * photos[0] + (1 - steps) * photos[60])])
    found = copies.find_copies(features, np.random.default_rng(0).permutation(310))
    distances = 1 - (features * features[found.original]).sum(axis=1)
    assert (found.original != np.arange(310)).sum() > 100
    assert (distances < found.distance[found.original]).all()
    assert (found.original[found.original] == found.original).all()


def test_a_sample_holds_the_smallest_known_class_and_all_of_a_small_pile(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 100)
    features, truth, _ = planted([20, 5000, 1], 0, noise=0.7)
    rows = sample.sample_rows(features, np.random.default_rng(0).permutation(5021), truth - 1, 0)
    sizes = np.bincount(truth[rows])
    assert (sizes[0], sizes[2]) == (20, 1)
    assert 80 <= sizes[1] <= 150


def test_each_cluster_gives_its_surest_share():
    table = pd.DataFrame({"cluster": [0, 0, 0, 0, 2, 0], "confidence": [3, 9, 1, 7, 0, 8]})
    assert surest(table, 0.3).index.tolist() == [1, 5, 4]


def test_small_data_gets_enough_steps_and_large_data_smaller_ones():
    assert [schedule(steps) for steps in (1, 10)] == [(40, 0.004), (4, 0.004)]
    assert schedule(2000) == (2, pytest.approx(0.0004))
