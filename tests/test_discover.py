"""`discover`'s grouping on planted and real data, and its steps in Snakemake."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.datasets import load_digits

import startover
from startover.clustering.arrays import unit
from startover.clustering.matching import matched
from startover.clustering.semi_supervised import semi_supervised_kmeans
from startover.discover import copies, sample
from startover.discover.grouping import Earlier, estimate_count, group
from startover.discover.weights import WEIGHTS
from tests.test_clustering import planted
from tests.workspace import Workspace, assert_documented


def accuracy(clusters, truth, labels):
    return matched(clusters[labels < 0], truth[labels < 0]).mean()


def first_of(labels, count):
    return np.where(pd.Series(labels).groupby(labels).cumcount() < count, labels, -1)


def digits_are_sorted_well():
    """Handwritten digits, with five labels of half the classes and of all."""
    pixels, truth = load_digits(return_X_y=True)
    rows = np.random.default_rng(1).permutation(len(truth))
    features, truth = unit(pixels[rows].astype("f4")), truth[rows]
    labels = first_of(truth, 5)
    half = group(features, np.where(labels < 5, labels, -1))
    closed, free = group(features, labels), labels < 0
    right = (closed.clusters == truth)[free].mean()
    return (
        9 <= len(half.classifier.bias) <= 12
        and matched(half.clusters, truth).mean() > 0.82
        and len(closed.classifier.bias) == 10
        and right > 0.9
        and abs(closed.confidence[free].mean() - right) < 0.1
    )


@pytest.mark.parametrize("zeroed", [None, *WEIGHTS])
def test_real_features_are_sorted_well_with_the_weights_and_not_without(monkeypatch, zeroed):
    if zeroed:
        monkeypatch.setitem(WEIGHTS, zeroed, dict.fromkeys(WEIGHTS[zeroed], 0))
    assert digits_are_sorted_well() == (not zeroed)


def test_a_rare_class_is_found_beyond_the_sample_and_two_labels_name_no_strangers(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 600)
    features, truth, labels = planted([2000] * 6 + [12, 12], old=3, noise=0.6, width=64)
    labels[-2:] = 3
    found = group(features, labels)
    assert np.flatnonzero(found.clusters == 3).tolist() == np.flatnonzero(truth == 7).tolist()
    assert accuracy(found.clusters, truth, labels) == 1
    assert not found.outlier.any()


def test_small_known_classes_do_not_split_plain_new_ones():
    """The labels suggest 25 classes as large as the known ones."""
    features, _, labels = planted([40] * 5 + [200] * 4, old=5, noise=0.6, width=64)
    assert estimate_count(features, labels)[0] == 9


def test_labels_name_their_classes_where_neighbours_follow_the_place():
    rng = np.random.default_rng(0)
    truth, places = np.arange(600) % 3, np.arange(600) // 150
    features = rng.normal(size=(600, 32)) + 4 * np.eye(32)[truth] + 12 * np.eye(32)[3 + places]
    labels = np.where(np.arange(600) % 150 < 6, truth, -1)
    assert (group(unit(features.astype("f4")), labels, 3).clusters == truth).mean() > 0.9


def test_many_labels_show_what_does_not_matter_and_do_not_flatter_the_card():
    """Each of 40 classes has the same 8 poses, which lie further apart than the classes."""
    rng, truth = np.random.default_rng(0), np.arange(1200) % 40
    poses = 1.2 * rng.normal(size=(8, 64))[rng.integers(8, size=1200)]
    features = 0.5 * rng.normal(size=(40, 64))[truth] + poses + rng.normal(0, 0.6, (1200, 64))
    labels = np.where((truth < 30) & (np.arange(1200) < 800), truth, -1)
    found = group(unit(features.astype("f4")), labels, 40)
    assert accuracy(found.clusters, truth, labels) > 0.9
    right = (found.clusters == truth)[(labels < 0) & (truth < 30)].mean()
    assert found.check.shares()[0] == pytest.approx(right, abs=0.05)


def test_a_label_beyond_the_sample_counts(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 600)
    features, truth, labels = planted([2000] * 4 + [12], old=2, noise=0.6, width=64)
    labels[-12::2] = 1  # a rare look of a class that has a thousand other labels
    assert (group(features, labels).clusters[truth == 4] == 1).all()


def test_the_order_of_rows_and_classes_moves_nothing():
    features, _, labels = planted([40] * 10, old=5, noise=1.7)
    rows, names = np.random.default_rng(0).permutation(400), np.array([3, 0, 4, 1, 2, -1])
    first, second = group(features, labels), group(features[rows], names[labels[rows]])
    numbers = np.append(names[:5], np.arange(5, 400))
    assert (numbers[first.clusters[rows]] == second.clusters).all()
    assert (first.confidence[rows] == second.confidence).all()


def test_confirming_a_prediction_moves_hardly_anything():
    features, _, labels = planted([60] * 10, old=5, noise=1.4)
    labels = first_of(labels, 10)
    before, moved = group(features, labels).clusters, []
    for row in np.flatnonzero((labels < 0) & (before < 5))[::30]:
        more = np.where(np.arange(600) == row, before, labels)
        moved.append(1 - matched(group(features, more).clusters, before).mean())
    assert np.mean(moved) < 0.01


@pytest.mark.parametrize(("noise", "muddled"), [(1.0, False), (1.8, False), (3.5, True)])
def test_the_report_card_is_near_the_truth_and_says_when_classes_look_alike(noise, muddled):
    features, truth, labels = planted([120] * 6, old=4, noise=noise)
    model = startover.Discover().fit(features, labels)
    card, scored = model.report_card_, (labels < 0) & (truth < 4)
    assert card.held_back == 240
    assert card.accuracy == pytest.approx((model.labels_ == truth)[scored].mean(), abs=0.08)
    assert ("cannot tell the known classes apart" in str(card)) == muddled


def test_named_clusters_check_nothing_and_trained_features_keep_the_first_check():
    features, _, labels = planted([40] * 6, old=3, noise=1.5)
    first = group(features, labels, named=labels == 2)
    assert np.bincount(first.check.labels).tolist() == [20, 20]
    later = group(
        planted([40] * 6, 3, noise=0.5)[0], labels, earlier=Earlier(features, first.check, 0.6)
    )
    assert (
        group(unit(features + 9), labels, earlier=Earlier(features, first.check, 0.6)).original
        == first.original
    ).all()
    assert later.check is first.check
    assert later.confidence[labels < 0].mean() == pytest.approx(0.6, abs=1e-3)


def test_a_user_can_say_that_nothing_is_new():
    features, _, labels = planted([40] * 6, old=3, noise=0.7)
    assert startover.Discover("known").fit(features, labels).n_classes_ == 3
    with pytest.raises(ValueError, match="no row has a label"):
        startover.Discover("known").fit(features)


def test_a_drifting_clip_makes_no_classes_and_its_ends_get_their_names():
    features, _, labels = planted([20] * 3, old=2, noise=0.7, width=128)
    ends = planted([21] * 3, old=0, noise=0.7, width=128)[0][[20, 41]]
    path = [ends[0], *unit(np.random.default_rng(1).normal(size=(2, 128))), ends[1]]
    clip = unit(np.vstack([np.linspace(*pair, 43) for pair in pairwise(path)])).astype("f4")
    found = group(np.vstack([features, clip]), np.append(labels, [-1] * 129))
    assert len(found.classifier.bias) == 3
    assert found.clusters[[60, -1]].tolist() == [0, 1]


def test_a_fixed_cameras_empty_frames_get_no_class():
    rng, kinds, sites = np.random.default_rng(0), np.arange(120) // 24, np.arange(120) % 3
    visitors = rng.normal(size=(5, 128))[kinds] + 0.7 * rng.normal(size=(120, 128))
    scenes = rng.normal(size=(3, 128))[sites] + 0.02 * rng.normal(size=(120, 128))
    features = unit(scenes + visitors * (kinds < 4)[:, None]).astype("f4")
    found = group(features, first_of(np.where(kinds < 2, kinds, -1), 6))
    assert (found.outlier | (found.clusters >= 2))[kinds == 4].all()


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
    monkeypatch.setattr(sample, "MOST_ROWS", most)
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
        labels = first_of(labels, shown)
        counts.append(estimate_count(features, labels)[0])
        accuracies.append(accuracy(group(features, labels).clusters, truth, labels))
    assert counts.count(len(sizes)) >= 18
    assert set(counts) <= {len(sizes) - 1, len(sizes)}
    assert np.mean(accuracies) > 0.97


def test_many_classes_of_a_few_images_are_found():
    features, truth, labels = planted([6] * 40, old=20, noise=0.9, width=64)
    assert accuracy(group(features, labels).clusters, truth, labels) > 0.95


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
    assert (len(found.classifier.bias), len(found.classifier.examples)) == (6, 300)
    assert accuracy(found.clusters[:300], truth, labels[:300]) == 1
    assert (found.clusters[[0, 60]] == 2).all()
    further = found.classifier(unit(np.random.default_rng(2).normal(size=(20, 128))).astype("f4"))
    assert further.outlier.all()
    assert not further.confidence.any()


def test_copies_are_found_among_many_rows_and_follow_a_label(soiled, monkeypatch):
    monkeypatch.setattr(copies, "CELL_ROWS", 40)
    features, _, labels = soiled
    labels = labels.copy()
    labels[[320, 330]] = 0, 1
    original = group(features, labels).original
    assert (original[320], original[330]) == (320, 330)
    assert set(original[[299, *range(308, 338)]]) == {320, 330}
    assert original[:299].tolist() == list(range(299))


def overlapping():
    """Which unlabelled rows are wrong, and their confidence."""
    features, truth, labels = planted([60] * 10, old=5, noise=1.6)
    found = group(features, labels, 10)
    return ~matched(found.clusters, truth)[labels < 0], found.confidence[labels < 0]


def test_the_surer_half_has_half_the_errors():
    wrong, confidences = overlapping()
    assert wrong.mean() > 0.03
    assert wrong[confidences > np.median(confidences)].mean() < wrong.mean() / 2


def test_the_confidence_is_about_the_accuracy_on_overlapping_planted_classes():
    wrong, confidences = overlapping()
    assert confidences.mean() == pytest.approx(1 - wrong.mean(), abs=0.25)


@given(st.lists(st.sampled_from([-1, -1, 0, 1]), max_size=40), st.booleans(), st.data())
@pytest.mark.filterwarnings("error")
def test_any_data_gets_clusters_and_confidences(more, identical, data):
    labels = np.array([data.draw(st.sampled_from([0] if 1 in more else [0, -1])), *more])
    old, free = labels.max() + 1, int((labels < 0).sum())
    count = data.draw(st.none() | st.integers(max(old, 1), old + free))
    features = planted([len(labels)], 0, noise=0 if identical else 1)[0]
    found = group(features, labels, count)
    assert set(found.clusters) <= set(range(len(found.classifier.bias)))
    assert count in (None, len(found.classifier.bias))
    assert (found.clusters == labels)[labels >= 0].all()
    assert ((found.confidence >= 0) & (found.confidence <= 1)).all()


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
    done.jobs("discover/seed-0/report_card.parquet")
    folder = done.folder / "results/tiny/discover/seed-0"
    assert pd.read_parquet(folder / "report_card.parquet")["held_back"].sum() > 0
    for name in "predictions", "features":
        last = pd.read_parquet(folder / f"round-1/{name}.parquet")
        assert pd.read_parquet(folder / f"{name}.parquet").equals(last)
    assert_documented(done)


def test_without_rounds_nothing_is_trained_and_the_model_still_predicts(done):
    done.configure(discover_rounds=0)
    result = done.attempt("tiny/discover/model.safetensors")
    assert result.returncode == 0, result.stdout
    assert set(done.table("steps", "discover")["stage"]) & {"adapt", "group"} == {"group"}
    expected = done.table("predictions", "discover").query("confidence < 1")
    found = startover.load(done.folder / "results/tiny/discover", "cpu").predict(expected["path"])
    assert found["cluster"].tolist() == expected["cluster"].tolist()


def test_renaming_files_and_classes_moves_nothing_even_after_training(done, tmp_path):
    done.configure(discover_rounds=1)
    done.make("discover")
    work = done.copy(tmp_path / "renamed")
    rows = work.rows()
    names = [f"{99 - number}.png" for number in range(len(rows))]
    for old, new in zip(rows["path"], names, strict=True):
        (work.photos / old).rename(work.photos / new)
    first = min(set(rows["label"]) - {""})
    work.write_rows(rows.assign(path=names).replace(first, "the last"))
    assert work.make("discover")["adapt"] == 1
    before = done.predictions("discover").set_index("id").loc[rows["path"]]
    after = work.predictions("discover").set_index("id").loc[names]
    assert matched(before["cluster"].to_numpy(), after["cluster"].to_numpy()).all()
    np.testing.assert_allclose(before["confidence"], after["confidence"], atol=1e-3)


def test_whole_views_and_their_mixture_reach_the_rounds_the_test_split_and_the_model(
    done, tmp_path
):
    """The classes differ in their grain, which the earlier layers see."""
    work = done.fresh(tmp_path / "whole")
    rows = work.rows()[:65].replace("NA", "four")
    for number, (path, _, truth) in enumerate(rows.to_numpy()):
        grain = 2 + sorted(set(rows["truth"])).index(truth)
        noise = np.random.default_rng(number).integers(256, size=(grain**2, grain**2, 3))
        Image.fromarray(noise.astype("u1")).resize((64, 48)).save(work.photos / path)
    rows["split"] = np.where(np.arange(65) % 13 == 12, "test", "")
    rows["label"] = rows["truth"].where(np.arange(65) % 13 < 8, "")
    work.write_rows(rows)
    work.configure(framing="auto", views=2, discover_rounds=1)
    assert {"mix", "classify"} <= set(work.make("discover"))
    work.jobs("discover/model.safetensors")
    result = work.folder / "results/tiny/discover"
    table = pd.read_parquet(result / "seed-0/features.parquet")
    paths = [work.photos / id_ for id_ in table["id"]]
    features = startover.embed(paths, weights=result / "model.safetensors", device="cpu")
    assert features.shape[1] > 384
    np.testing.assert_allclose(features, np.stack(table["feature"]), atol=1e-4)
    assert work.accuracy("discover")["test"]["all"] >= 80
