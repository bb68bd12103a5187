"""What `import startover` offers."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from startover import Discover, ask, select
from startover.clustering.matching import matched
from startover.io.tables import read_table, write_features, write_table
from startover.stages import score
from startover.stages import select as select_stage
from tests.test_clustering import planted
from tests.workspace import ROOT

FEATURES, TRUTH, LABELS = planted([30] * 5, old=2, noise=0.6)
NAMES = np.array(["cat", "dog", None])[LABELS]


@parametrize_with_checks([Discover()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_neither_the_package_nor_the_estimator_imports_torch_or_snakemake():
    code = "import sys, startover as s; s.Discover, s.select, s.load, s.embed; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "sklearn" in loaded
    assert not {"torch", "snakemake", "timm"} & set(loaded)


@pytest.mark.parametrize(
    ("features", "labels"),
    [
        (torch.tensor(FEATURES, requires_grad=True), torch.tensor(LABELS)),
        (torch.tensor(FEATURES).bfloat16(), list(NAMES)),
        (pd.DataFrame(FEATURES * 1e30), pd.Series(NAMES, dtype="category")),
        (pd.Series(list(FEATURES), index=range(7, 157)), np.where(LABELS < 0, np.nan, LABELS + 5)),
        (FEATURES.tolist(), np.array([name or -1 for name in NAMES])),
        (FEATURES.astype("f2"), pd.array(np.where(LABELS < 0, None, LABELS), "Int64")),
    ],
)
def test_arrays_and_labels_of_every_kind_give_the_same_clusters(features, labels):
    model = Discover(np.int64(5))
    clusters = model.fit_predict(features, labels)
    assert matched(clusters, TRUTH).all()
    assert (clusters == TRUTH)[TRUTH < 2].all()
    assert model.predict(features).tolist() == clusters.tolist()
    assert len(select(features, torch.tensor(clusters), labels, k=np.int64(5))) == 3 * 7


def test_names_and_the_count_come_through_a_pipeline():
    pipeline = make_pipeline(PCA(16, random_state=0), Discover())
    assert matched(pipeline.fit_predict(FEATURES, NAMES), TRUTH).all()
    model = pipeline[-1]
    assert (model.n_classes_, model.classes_.tolist()) == (5, ["cat", "dog"])
    assert model.describe()["label"].fillna("").tolist() == ["cat"] * 30 + ["dog"] * 30 + [""] * 90


@pytest.mark.parametrize(
    ("features", "labels", "count", "message"),
    [
        (FEATURES * np.nan, LABELS, "auto", "NaN"),
        (FEATURES[:0], LABELS[:0], "auto", "0 sample"),
        (FEATURES[0], LABELS, "auto", "2D array"),
        (FEATURES, LABELS[1:], "auto", "one for each of 150 rows"),
        (FEATURES, [1, "a"] * 75, "auto", "all text or all numbers"),
        (FEATURES, LABELS, 1, "from 2 to 122, not 1"),
        (FEATURES, LABELS, "many", "not 'many'"),
    ],
)
def test_bad_arrays_are_named(features, labels, count, message):
    with pytest.raises(ValueError, match=message):
        Discover(count).fit(features, labels)


@pytest.mark.parametrize("gamma", ["auto", 0, 0.5])
def test_the_selection_is_the_workflows(tmp_path, gamma):
    features, truth, labels = planted([30, 30, 12, 20, 9], old=2, noise=1.3)
    clusters = np.where((np.arange(101) % 7 == 0) & (labels < 0), 3, truth)
    ids, files = list(map(str, range(101))), {n: tmp_path / n for n in ("features", "predictions")}
    write_features(files["features"], ids, features)
    write_table(files["predictions"], pd.DataFrame({"id": ids, "cluster": clusters}))
    write_table(tmp_path / "labels", pd.DataFrame({"split": "labelled", "class_index": labels}))
    score.run(out=tmp_path, neighbours=6, **files)
    given = {"labels": tmp_path / "labels", "scores": tmp_path / "scores.parquet"}
    select_stage.run(out=tmp_path, classes=5, gamma=gamma, **given)
    expected = sorted(read_table(tmp_path / "selection.parquet")["id"].astype(int))
    named = np.array(list("edcba"))[clusters]
    assert select(features, named, labels, gamma=gamma, k=6).tolist() == expected


def test_the_first_questions_go_to_the_classes_without_a_label():
    asked = ask(FEATURES, LABELS, 3)
    assert sorted(TRUTH[asked]) == [2, 3, 4]
    assert sorted(ask(FEATURES, LABELS, 999)) == np.flatnonzero(LABELS < 0).tolist()


def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    cells, names = json.loads((ROOT / "docs/quickstart.ipynb").read_text())["cells"], {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert matched(names["clusters"], names["digits"].target).mean() > 0.75
    assert names["axes"].collections
