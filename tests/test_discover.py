"""`discover`: its mathematics against oracles and planted data, and its steps in Snakemake."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import block_diag
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import startover
from startover.clustering import arrays, grouping, screening, whitening
from startover.clustering.arrays import unit
from startover.clustering.matching import matched
from startover.clustering.semi_supervised import semi_supervised_kmeans
from startover.discover.graph import cohesion, neighbour_graph, neighbours_for, walks
from startover.discover.grouping import estimate_count, group
from startover.discover.sample import sample_rows
from startover.stages.adapt import schedule, surest
from tests.test_clustering import planted
from tests.workspace import Workspace, assert_documented


def accuracy(clusters, truth, labels):
    return matched(clusters[labels < 0], truth[labels < 0]).mean()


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


def test_the_whitening_is_the_inverse_root_of_the_covariance_that_lda_finds(monkeypatch):
    monkeypatch.setattr(whitening, "TRUSTED_LABELS", 1e-9)
    features, _, labels = planted([9, 30, 20, 14], old=3, noise=1, width=6)
    known, ridge = labels >= 0, whitening.RIDGE * (1 + 6 / 73)
    lda = LinearDiscriminantAnalysis(store_covariance=True).fit(features[known], labels[known])
    ridged = lda.covariance_ / lda.covariance_.diagonal().mean() + ridge * np.eye(6)
    matrix = whitening.fit_whitening(features, labels).matrix
    np.testing.assert_allclose(matrix.T @ ridged @ matrix, np.eye(6), atol=1e-4)


def test_the_scatter_of_pairs_and_the_left_out_cosines_equal_their_definitions():
    features, truth, _ = planted([5, 7, 4], 0, noise=1, width=4)
    near = arrays.nearest(features, 3)[0]
    differences = (features[:, None] - features[near]).reshape(-1, 4)
    scatter = whitening.pair_scatter(features, near)
    np.testing.assert_allclose(scatter, differences.T @ differences, atol=1e-4)
    others = ~np.eye(16, dtype=bool)
    expected = [
        [row @ unit(features[others[n] & (truth == c)].mean(0)) for c in range(3)]
        for n, row in enumerate(features)
    ]
    found = screening.left_out_cosines(features, np.eye(3, dtype="f4")[truth])
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_graph_weighs_neighbours_by_rank_and_cosine_from_both_ends():
    angles = np.array([0, 0.1, 0.3, 1.0])
    graph = neighbour_graph(np.c_[np.cos(angles), np.sin(angles)].astype("f4"), 2).toarray()
    a, b, c, d = (np.cos([0.3, 0.2, 0.3, 0.9]) / np.cos([0.1, 0.1, 0.2, 0.7])) ** 2 / np.e
    expected = [[0, 2, a + c, 0], [2, 0, 1 + b, d], [a + c, 1 + b, 0, 1], [0, d, 1, 0]]
    np.testing.assert_allclose(graph, expected, rtol=1e-5)


def test_the_sketched_walks_overlap_as_the_whole_ones_do():
    graph = neighbour_graph(planted([25] * 4, 0, noise=1.5)[0], 12)
    dense = graph.toarray().astype(float)
    step = np.eye(100) + dense / np.sqrt(np.outer(dense.sum(0), dense.sum(0)))
    whole, (sketch,) = unit(np.linalg.matrix_power(step, 10)), walks(graph, (10,), seed=0)
    assert np.abs(whole @ whole.T - sketch @ sketch.T).mean() < 0.06 < (whole @ whole.T).std()


def test_cohesion_is_the_share_of_weight_that_stays_inside():
    triangles = block_diag([np.ones((3, 3)) - np.eye(3)] * 2, format="csr")
    assert cohesion(triangles, np.array([0, 0, 0, 1, 1, 2])).tolist() == [1, 0.5, 0]


def test_new_classes_are_found_under_a_nuisance():
    features, truth, labels = planted([40] * 8, old=4, noise=0.3)
    rng = np.random.default_rng(1)
    features = unit(features + rng.normal(size=(320, 3)) @ np.eye(3, 32)).astype("f4")
    plain = semi_supervised_kmeans(features, labels, 8, seed=0).clusters
    clusters = group(features, labels, 8).clusters
    assert accuracy(plain, truth, labels) < 0.5
    assert accuracy(clusters, truth, labels) > 0.95
    assert (clusters == truth)[truth < 4].mean() > 0.95


@pytest.mark.parametrize("most", [10_000, 300])
@pytest.mark.parametrize("count", [6, None])
def test_a_large_class_is_not_split_and_a_sample_serves_for_all(monkeypatch, most, count):
    monkeypatch.setattr(grouping, "MOST_ROWS", most)
    features, truth, labels = planted([60, 60, 60, 400, 70, 70], old=3, noise=0.7)
    assert accuracy(group(features, labels, count).clusters, truth, labels) > 0.98


@pytest.mark.parametrize(
    ("sizes", "old", "shown"), [([40, 6, 6, 6, 6], 2, 40), ([20] * 7, 2, 2), ([30] * 9, 0, 0)]
)
def test_one_big_class_two_labels_or_none_nearly_always_give_the_right_count(sizes, old, shown):
    """Two classes of six that happen to lie side by side can be taken for one."""
    counts, accuracies = [], []
    for seed in range(20):
        features, truth, labels = planted(sizes, old, noise=0.7, seed=seed, width=64)
        labels[pd.Series(labels).groupby(labels).cumcount() >= shown] = -1
        counts.append(estimate_count(features, labels)[0])
        accuracies.append(accuracy(group(features, labels).clusters, truth, labels))
    assert counts.count(len(sizes)) >= 18
    assert set(counts) <= {len(sizes) - 1, len(sizes)}
    assert np.mean(accuracies) > 0.97


def test_many_classes_of_a_few_images_are_found():
    features, truth, labels = planted([6] * 40, old=20, noise=0.9, width=64)
    assert accuracy(group(features, labels).clusters, truth, labels) > 0.95


def test_the_neighbours_follow_the_size_of_the_clusters():
    shapes = [(40, 6), (40, 30), (40, 100), (200, 30), (60, 100)]
    found = [neighbours_for(np.arange(count).repeat(size)) for count, size in shapes]
    assert found == [5, 25, 25, 25, 70]


def test_equal_labels_make_overlapping_classes_equal_but_spare_small_new_ones():
    features, _, labels = planted([60] * 10, old=5, noise=1.5)
    assert np.ptp(np.bincount(group(features, labels, 10).clusters)) <= 10
    features, truth, labels = planted([60] * 5 + [10] * 3, old=5, noise=0.7)
    assert accuracy(group(features, labels).clusters, truth, labels) > 0.98


def test_naming_a_cluster_leaves_the_count_and_one_name_for_two_lowers_it():
    features, _, labels = planted([40] * 12, old=3, noise=1.5)
    labels[::4] = -1
    clusters, count = group(features, labels).clusters, estimate_count(features, labels)[0]
    for joined in 1, 2:
        named = np.isin(clusters, [4, 5][:joined]) & (np.arange(480) % 5 > 0)
        assert estimate_count(features, np.where(named, 3, labels), named)[0] == count + 1 - joined


@pytest.fixture(scope="module")
def soiled():
    """Rows from 300 on are junk, from 308 on a burst of row 299, and rows 0 and 60 mislabelled."""
    features, truth, labels = planted([50] * 6, old=3, noise=0.7, width=128)
    rng = np.random.default_rng(1)
    junk, burst = rng.normal(size=(8, 128)), features[299] + 0.005 * rng.normal(size=(30, 128))
    labels[[0, 60]] = 2
    features = unit(np.vstack([features, junk, burst])).astype("f4")
    return features, truth, np.append(labels, [-1] * 38)


def test_junk_bursts_and_wrong_labels_are_flagged_and_shape_nothing(soiled):
    features, truth, labels = soiled
    found = group(features, labels)
    assert np.flatnonzero(found.outlier).tolist() == list(range(300, 308))
    assert np.flatnonzero(found.suspect).tolist() == [0, 60]
    assert found.original.tolist() == [*range(308), *[299] * 30]
    assert (len(found.classifier.centres), len(found.classifier.examples)) == (6, 300)
    assert accuracy(found.clusters[:300], truth, labels[:300]) == 1
    assert (found.clusters[[0, 60]] == 2).all()
    further = found.classifier(unit(np.random.default_rng(2).normal(size=(20, 128))).astype("f4"))
    assert further.outlier.all()
    assert not further.confidence.any()


def test_copies_are_found_among_many_rows_and_follow_a_label(soiled, monkeypatch):
    monkeypatch.setattr(screening, "CELL_ROWS", 40)
    features, _, labels = soiled
    labels = labels.copy()
    labels[[320, 330]] = 0, 1
    original = screening.originals(features, labels, seed=0)
    assert (original[320], original[330]) == (320, 330)
    assert set(original[[299, *range(308, 338)]]) == {320, 330}
    assert original[:299].tolist() == list(range(299))


def test_the_confidence_is_about_the_accuracy_and_its_surer_half_has_half_the_errors():
    features, truth, labels = planted([60] * 10, old=5, noise=1.6)
    found = group(features, labels, 10)
    wrong, confidences = ~matched(found.clusters, truth)[labels < 0], found.confidence[labels < 0]
    assert wrong.mean() > 0.03
    assert wrong[confidences > np.median(confidences)].mean() < wrong.mean() / 2
    assert confidences.mean() == pytest.approx(1 - wrong.mean(), abs=0.25)


@given(st.lists(st.sampled_from([-1, -1, 0, 1]), max_size=40), st.booleans(), st.data())
@pytest.mark.filterwarnings("error")
def test_any_data_gets_clusters_and_confidences(more, identical, data):
    labels = np.array([data.draw(st.sampled_from([0] if 1 in more else [0, -1])), *more])
    old, free = labels.max() + 1, int((labels < 0).sum())
    count = data.draw(st.none() | st.integers(max(old, 1), old + free))
    features = planted([len(labels)], 0, noise=0 if identical else 1)[0]
    found = group(features, labels, count)
    assert set(found.clusters) <= set(range(len(found.classifier.centres)))
    assert count in (None, len(found.classifier.centres))
    assert (found.clusters == labels)[labels >= 0].all()
    assert ((found.confidence >= 0) & (found.confidence <= 1)).all()


def test_a_sample_holds_the_rarest_class_and_all_of_a_small_pile():
    labels = np.repeat([-1, 0, 1], [20, 5000, 1])
    assert np.bincount(labels[sample_rows(labels, 100, seed=0)] + 1).tolist() == [20, 80, 1]
    assert len(sample_rows(labels, 6000, seed=0)) == 5021


def test_each_cluster_gives_its_surest_share():
    table = pd.DataFrame({"cluster": [0, 0, 0, 0, 2, 0], "confidence": [3, 9, 1, 7, 0, 8]})
    assert surest(table, 0.3).index.tolist() == [1, 5, 4]


def test_small_data_gets_enough_steps_and_large_data_smaller_ones():
    assert [schedule(images) for images in (9, 1280)] == [(40, 0.004), (4, 0.004)]
    assert schedule(128 * 2000) == (2, pytest.approx(0.0004))


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("discover")).populate()
    work.configure(discover_rounds=1)
    assert work.make("discover")["adapt"] == 1
    return work


def test_the_workflow_beats_chance_and_documents_its_files(done):
    report = done.accuracy("discover")
    assert report["all"] > 60  # of five classes
    assert report["settings"]["discover_rounds"] == 1
    assert "block_lr" not in report["settings"]
    assert set(done.table("losses", "discover")["stage"]) == {"adapt"}
    assert_documented(done)


def test_without_rounds_nothing_is_trained_and_the_model_still_predicts(done):
    done.configure(discover_rounds=0)
    result = done.attempt("tiny/discover/model.safetensors")
    assert result.returncode == 0, result.stdout
    assert set(done.table("steps", "discover")["stage"]) & {"adapt", "group"} == {"group"}
    expected = done.table("predictions", "discover").query("confidence < 1")
    found = startover.load(done.folder / "results/tiny/discover", "cpu").predict(expected["path"])
    assert found["cluster"].tolist() == expected["cluster"].tolist()
