import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from startover.clustering.prototypes import classify
from startover.evaluation.accuracy import accuracy, agreement, purity
from tests import naive

PAIRS = st.tuples(st.sampled_from([2, 5, 11, 40, 41]), st.sampled_from("bdkz"))


@given(st.lists(PAIRS, min_size=1, max_size=25), st.sets(st.sampled_from("bdkz")))
def test_accuracy_equals_a_search_over_all_matchings(pairs, old_classes):
    clusters, truth = zip(*pairs, strict=True)
    old = np.array([name in old_classes for name in truth])
    found = tuple(accuracy(np.array(clusters), np.array(truth), old).values())
    assert any(found == pytest.approx(x) for x in naive.accuracies(clusters, truth, old_classes))


def test_old_and_new_share_one_matching():
    truth = np.array(["old"] * 2 + ["new"] * 3)
    assert accuracy(np.zeros(5), truth, truth == "old") == {"all": 60, "old": 0, "new": 100}


def test_purity_counts_each_clusters_commonest_class():
    assert purity(np.array([4, 4, 4, 9, 9]), np.array(list("aabaa"))) == 80
    assert purity(np.array([]), np.array([])) is None


def test_the_prediction_is_the_nearest_prototype_by_cosine():
    clusters, confidence = classify(np.array([[0.6, 0.8]]), np.array([[50.0, 0], [0, 0.1]]))
    assert clusters.tolist() == [1]
    assert confidence[0] == pytest.approx(naive.softmax([0.6, 0.8], 0.1)[1])


def test_nmi_and_ari_equal_a_case_worked_by_hand():
    found = agreement(np.array([7, 7, 7, 2]), np.array(list("aabb")))
    entropies = np.log(2), -(0.75 * np.log(0.75) + 0.25 * np.log(0.25))
    mutual = sum(entropies) - 1.5 * np.log(2)
    assert found == pytest.approx({"nmi": 100 * mutual / np.mean(entropies), "ari": 0})
    assert agreement(np.array([7, 7, 2]), np.array(list("aab"))) == {"nmi": 100, "ari": 100}
