from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from startover.errors import UserError
from startover.selection import neighbours, scores
from startover.selection.choice import agreement_counts, automatic_gamma, omega_for, select
from startover.selection.neighbours import nearest_neighbours
from startover.selection.scores import consistency_scores
from tests import naive

SCATTERED = [3, 8, 9, 40, 77]
COUNTS = st.lists(st.integers(0, 30), min_size=1, max_size=12)


@st.composite
def problems(draw):
    """Features with many duplicates, scattered cluster ids, and often an empty cluster."""
    count = draw(st.integers(2, 40))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    distinct = rng.normal(size=(draw(st.integers(1, count)), 6)).astype("f4")
    clusters = rng.choice(SCATTERED[: draw(st.integers(1, 5))], count)
    return (
        distinct[rng.integers(len(distinct), size=count)],
        clusters,
        draw(st.integers(1, count - 1)),
    )


@given(problems(), st.integers(1, 12))
def test_neighbours_scores_and_selection_equal_the_formulas(problem, omega):
    features, clusters, k = problem
    near = naive.neighbours(features, k)
    found = nearest_neighbours(features, k)
    assert found.rows.tolist() == [[j for j, _ in pairs] for pairs in near]

    corrected, score, support = naive.scores(near, clusters)
    ours = consistency_scores(clusters, *found)
    assert ours.corrected.tolist() == corrected
    assert ours.score == pytest.approx(score)
    assert ours.support == pytest.approx(support, abs=1e-4)

    new = np.array(SCATTERED[2:])
    counts = agreement_counts(clusters, ours.corrected, new)
    assert counts.tolist() == naive.agreement(clusters, corrected, new)
    expected = naive.select(clusters, ours.score, ours.support, new, omega)
    assert select(clusters, ours.score, ours.support, new, omega).tolist() == expected


def test_blocks_and_hundreds_of_duplicates_change_nothing(monkeypatch):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(30, 8)).astype("f4")[rng.integers(30, size=300) // 10 * 7]
    clusters = rng.integers(4, size=300)
    monkeypatch.setattr(neighbours, "CANDIDATES_PER_SEARCH", 500)
    monkeypatch.setattr(neighbours, "VALUES_PER_BLOCK", 500)
    monkeypatch.setattr(scores, "CELLS_PER_BLOCK", 50)
    near, found = naive.neighbours(features, 5), nearest_neighbours(features, 5)
    assert found.rows.tolist() == [[j for j, _ in pairs] for pairs in near]
    assert consistency_scores(clusters, *found).score == pytest.approx(
        naive.scores(near, clusters)[1]
    )


@pytest.mark.parametrize(("similarities", "winner"), [([0.9, 0.5], 7), ([0.5, 0.5], 2)])
def test_a_tied_vote_goes_to_the_nearer_then_the_lower_cluster(similarities, winner):
    rows = np.array([[1, 2], [0, 2], [0, 1]])
    result = consistency_scores(np.array([5, 7, 2]), rows, np.array([similarities] * 3))
    assert result.corrected[0] == winner


@given(COUNTS, st.integers(0, 100), st.integers(1, 25))
def test_omega_is_the_exact_quantile_rounded_down(counts, percent, cap):
    expected = naive.omega(counts, Fraction(percent, 100), cap)
    assert omega_for(np.array(counts), percent / 100, cap) == expected


def test_rounding_does_not_cost_an_image():
    assert omega_for(np.array([0, 100]), 0.29, cap=50) == 29  # 0.29 * 100 is 28.999...


@given(COUNTS, st.integers(1, 25))
def test_automatic_gamma_is_the_smallest_that_comes_closest_to_half_the_cap(counts, cap):
    gamma, omega = automatic_gamma(np.array(counts), cap)
    assert (gamma, omega) == pytest.approx(naive.automatic(counts, cap))
    assert gamma == 0 or omega_for(np.array(counts), gamma, cap) == omega


def test_selection_leaves_out_planted_noise():
    rng = np.random.default_rng(0)
    truth = np.arange(300) % 6
    features = rng.normal(size=(6, 32))[truth] + 0.5 * rng.normal(size=(300, 32))
    clusters = np.where(rng.random(300) < 0.35, rng.integers(6, size=300), truth)
    result = consistency_scores(clusters, *nearest_neighbours(features, 15))
    rows = select(clusters, result.score, result.support, np.arange(3, 6), 20)
    assert (clusters != truth).mean() > 0.2
    assert len(rows) == 60
    assert (clusters[rows] == truth[rows]).all()


def test_two_faiss_packages_are_refused(monkeypatch):
    monkeypatch.setattr(neighbours, "distributions", lambda name: [name])
    with pytest.raises(UserError, match="both installed"):
        nearest_neighbours(np.eye(3), 1)
