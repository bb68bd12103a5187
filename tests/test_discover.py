"""`discover`: its mathematics against oracles and planted data, and its steps in Snakemake."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import block_diag
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from startover.clustering import grouping, whitening
from startover.clustering.grouping import group
from startover.clustering.matching import matched
from startover.clustering.sample import sample_rows
from startover.clustering.semi_supervised import semi_supervised_kmeans
from startover.clustering.spectral import cohesion, leading_eigenvectors, neighbour_graph
from startover.io.files import content_hash
from startover.io.images import ImageFile
from startover.portable import Model
from startover.stages.adapt import schedule, surest
from tests.test_clustering import planted
from tests.workspace import Workspace, assert_documented


def accuracy(clusters, truth, labels):
    return matched(clusters[labels < 0], truth[labels < 0]).mean()


@given(st.integers(0, 10_000))
@settings(max_examples=10)
def test_the_whitening_is_the_inverse_root_of_the_covariance_that_lda_finds(seed):
    features, _, labels = planted([9, 30, 20, 14], old=3, noise=1, seed=seed, width=6)
    known = labels >= 0
    lda = LinearDiscriminantAnalysis(store_covariance=True).fit(features[known], labels[known])
    ridged = lda.covariance_ / lda.covariance_.diagonal().mean() + whitening.RIDGE * np.eye(6)
    matrix = whitening.fit_whitening(features, labels).matrix
    np.testing.assert_allclose(matrix.T @ ridged @ matrix, np.eye(6), atol=1e-4)


def test_the_graph_weighs_neighbours_by_rank_from_both_ends():
    angles = np.array([0, 0.1, 0.3, 1.0])
    graph = neighbour_graph(np.c_[np.cos(angles), np.sin(angles)], 2).toarray()
    w = np.exp(-1.5)
    expected = [[0, 2, 2 * w, 0], [2, 0, 1 + w, w], [2 * w, 1 + w, 0, 1], [0, w, 1, 0]]
    np.testing.assert_allclose(graph, expected, rtol=1e-6)


@pytest.mark.parametrize("noise", [0.1, 1.2])  # eight components, or one
def test_the_eigenvectors_are_those_of_a_dense_solver(noise):
    graph = neighbour_graph(planted([25] * 8, 0, noise)[0], 12)
    dense = graph.toarray().astype(float)
    values, vectors = np.linalg.eigh(dense / np.sqrt(np.outer(dense.sum(0), dense.sum(0))))
    found, basis = leading_eigenvectors(graph, 8, seed=0)
    np.testing.assert_allclose(found, values[::-1][:8], atol=1e-3)
    np.testing.assert_allclose(basis @ basis.T, vectors[:, -8:] @ vectors[:, -8:].T, atol=5e-3)


def test_cohesion_is_the_share_of_weight_that_stays_inside():
    triangles = block_diag([np.ones((3, 3)) - np.eye(3)] * 2, format="csr")
    assert cohesion(triangles, np.array([0, 0, 0, 1, 1, 2]), 4).tolist() == [1, 0.5, 0, 0]


def test_new_classes_are_found_under_a_nuisance_that_only_the_labels_reveal():
    features, truth, labels = planted([40] * 8, old=4, noise=0.3)
    rng = np.random.default_rng(1)
    features = whitening.unit(features + rng.normal(size=(320, 3)) @ np.eye(3, 32)).astype("f4")
    plain = semi_supervised_kmeans(features, labels, 8, seed=0).clusters
    clusters, _ = group(features, labels, 8, seed=0)(features)
    assert accuracy(plain, truth, labels) < 0.5
    assert accuracy(clusters, truth, labels) > 0.95
    assert (clusters == truth)[truth < 4].mean() > 0.95


@pytest.mark.parametrize("most", [20_000, 300])
def test_a_large_class_is_not_split_and_a_sample_serves_for_all(monkeypatch, most):
    monkeypatch.setattr(grouping, "MOST_ROWS", most)
    features, truth, labels = planted([60, 60, 60, 400, 70, 70], old=3, noise=0.7)
    assert accuracy(group(features, labels, 6, seed=0)(features)[0], truth, labels) > 0.98


def test_a_small_pile_is_sorted_by_all_the_labels_and_not_only_the_sampled_ones():
    features, truth, _ = planted([300] * 4, old=4, noise=1.5)
    labels = np.where(np.arange(1200) % 100 == 0, -1, truth)
    best = LinearDiscriminantAnalysis().fit(features, truth).score(features, truth)
    assert (group(features, labels, 4, seed=0)(features)[0] == truth).mean() > best - 0.02


def test_the_more_confident_half_has_at_most_half_the_errors():
    features, truth, labels = planted([60] * 10, old=5, noise=1.8)
    clusters, confidences = (
        found[labels < 0] for found in group(features, labels, 10, seed=0)(features)
    )
    wrong = ~matched(clusters, truth[labels < 0])
    assert wrong.mean() > 0.05
    assert wrong[confidences > np.median(confidences)].mean() < wrong.mean() / 2


@given(st.lists(st.sampled_from([-1, -1, 0, 1]), max_size=30), st.booleans(), st.data())
@settings(max_examples=25)
def test_any_data_gets_clusters_and_confidences(more, identical, data):
    labels = np.array([0, -1, *more])
    count = data.draw(st.integers(2, len(labels)))
    features = planted([len(labels)], 0, noise=0 if identical else 1)[0]
    clusters, confidences = group(features, labels, count, seed=0)(features)
    assert set(clusters) <= set(range(count))
    assert ((confidences >= 0) & (confidences <= 1)).all()


def test_a_sample_holds_even_the_rarest_class():
    labels = np.repeat([-1, 0, 1], [5000, 1000, 1])
    rows = sample_rows(labels, 50, seed=0)
    assert len(rows) == 50
    assert set(labels[rows]) == {-1, 0, 1}


def test_each_cluster_gives_its_surest_share():
    table = pd.DataFrame({"cluster": [0, 0, 0, 0, 2, 0], "confidence": [3, 9, 1, 7, 0, 8]})
    assert surest(table, 0.3).index.tolist() == [1, 5, 4]


def test_small_data_gets_enough_steps_and_large_data_smaller_ones():
    assert [schedule(images) for images in (9, 1280)] == [(60, 0.002), (6, 0.002)]
    assert schedule(128 * 1200) == (5, pytest.approx(0.0002))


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
    files = [ImageFile(content_hash(Path(p).read_bytes()), p) for p in expected["path"]]
    found = Model(done.folder / "results/tiny/discover/model.safetensors", "cpu").predict(files)
    assert found["cluster"].tolist() == expected["cluster"].tolist()
