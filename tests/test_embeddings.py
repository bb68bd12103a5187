"""A parquet file of features as a dataset."""

import json

import numpy as np
import pandas as pd
import pytest

from startover.datasets.survey import load
from startover.errors import UserError
from tests.test_clustering import planted
from tests.workspace import Workspace

FEATURES, TRUTH, LABELS = planted([20] * 4, old=2, noise=0.6)
TABLE = pd.DataFrame({"id": range(80), "feature": list(FEATURES), "truth": TRUTH})
TABLE["label"] = np.where(LABELS < 0, np.nan, LABELS)


def read(tmp_path, table):
    table.to_parquet(tmp_path / "own.parquet")
    return load("embeddings", str(tmp_path / "own.parquet"), tmp_path)


@pytest.mark.parametrize(
    "table",
    [
        TABLE[::-1].rename(columns=str.upper),
        TABLE.set_index("id").rename(columns={"feature": "embedding"}),
        TABLE.assign(label=LABELS, feature=FEATURES.astype("f8").tolist()),
        TABLE.assign(label=pd.Categorical(np.where(LABELS < 0, "unknown", LABELS))),
    ],
)
def test_other_ways_to_save_it_give_the_same_dataset(tmp_path, table):
    clean, found = read(tmp_path, TABLE), read(tmp_path, table)
    assert (found.entries, found.hashes) == (clean.entries, clean.hashes)
    assert {entry.label for entry in found.entries} == {"0", "1", None}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.drop(columns="id"), "must have the columns id and feature"),
        (TABLE[:0], "has no row"),
        (TABLE.assign(id=7), "the id '7' is empty or repeats"),
        (TABLE.assign(feature="[1, 2]"), "must be a list of numbers"),
        (TABLE.assign(feature=[*FEATURES[1:], FEATURES[0, :3]]), "'79' has 3 numbers, not 32"),
        (TABLE.assign(feature=[*FEATURES[1:], None]), "'79' has 0 numbers"),
        (
            TABLE.assign(feature=[*FEATURES[1:], FEATURES[0] * np.nan]),
            "'79' is all zero, or is not",
        ),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, table, message):
    with pytest.raises(UserError, match=f"own.parquet.*{message}"):
        read(tmp_path, table)


@pytest.mark.slow
def test_the_workflow_takes_it_even_without_labels_and_notices_a_change(tmp_path):
    work = Workspace(tmp_path)
    work.configure(
        datasets={"tiny": {"layout": "embeddings", "path": "own.parquet", "classes": "auto"}}
    )
    TABLE.drop(columns="label").to_parquet(tmp_path / "own.parquet")
    assert "train on images, not on" in work.attempt("tiny/simgcd/acc.json").stdout
    assert not {"bank", "backbone"} & set(work.jobs("discover/report.html"))
    assert work.accuracy("discover")["all"] == 100
    TABLE.drop(columns="label").assign(feature=list(FEATURES[::-1])).to_parquet(
        tmp_path / "own.parquet"
    )
    assert work.jobs("discover/report.html", "-n")["group"] == 1
    work.configure(
        datasets={"tiny": {"layout": "embeddings", "path": "own.parquet", "classes": "known"}}
    )
    assert "has no labelled image" in work.attempt("tiny/discover/acc.json").stdout
    assert json.loads((tmp_path / "results/tiny/count.json").read_text())["classes"] == 4
    TABLE.assign(label=TABLE["label"].where(TRUTH == 0)).to_parquet(tmp_path / "own.parquet")
    work.make("discover")
    assert set(work.table("predictions", "discover")["label"]) == {"0"}
