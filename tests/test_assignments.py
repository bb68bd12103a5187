import numpy as np
import pandas as pd
import pytest

from startover.datasets import assignments
from startover.datasets.entries import Entry
from startover.errors import UserError
from startover.io.tables import write_csv
from tests.test_clustering import planted
from tests.workspace import ROOT

LABELS = {"a": "dog", "b": "cat", "c": None, "d": None, "e": None, "f": None}
CLEAN = "id,cluster\na,5\nb,9\nc,7\nd,9\ne,3\nf,5\n"
EXPECTED = [1, 0, 2, 0, 3, 1]


def read(folder, content, seed=0):
    entries = [
        Entry(name, f"{folder}/{name}", "labelled" if label else "unlabelled", label, None)
        for name, label in LABELS.items()
    ]
    if isinstance(content, str):
        (file := folder / "own.csv").write_text(content)
    else:
        content.to_parquet(file := folder / "own.parquet")
    return assignments.read(file, entries, seed)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeffMy clusters\n\n" + CLEAN.replace("id,cluster", "Path,CLUSTER").replace(",", ";"),
        CLEAN.replace("d,9", "./d,9.0"),
        "id,cluster\nf,dog\ne,0\nd,cat\nc,1\n",
        pd.DataFrame({"id": list(LABELS), "cluster": [5, 9, 7, 9, 3, 5]}),
        pd.DataFrame({"id": list(LABELS), "cluster": [5.0, 9, 7, 9, 3, 5]}).set_index("id"),
    ],
)
def test_the_same_clusters_read_the_same(tmp_path, content):
    assert read(tmp_path, content) == EXPECTED


def test_each_seed_takes_its_own_rows(tmp_path):
    rows = pd.DataFrame(
        {"id": list(LABELS) * 2, "cluster": list("597935121212"), "seed": [4] * 6 + [0] * 6}
    )
    assert read(tmp_path, rows, seed=4) == EXPECTED
    assert read(tmp_path, rows, seed=0) == [1, 0] * 3
    with pytest.raises(UserError, match="no row for seed 1"):
        read(tmp_path, rows, seed=1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("e,3\n", ""), "no cluster to these unlabelled images:\n  e"),
        (CLEAN + "z,1\n", "line 8: 'z' is no id or path"),
        (CLEAN + "c,1\n", "listed before, with another cluster"),
        (CLEAN.replace("c,7", "c,-1"), "line 4: c needs a cluster"),
        (CLEAN.replace("a,5\nb,9\n", ""), "does not tell which clusters are the old classes"),
        (
            CLEAN.replace("cluster", "label"),
            "needs a header with the columns id or path and cluster",
        ),
        (pd.DataFrame({"id": ["a"]}), "must have the columns"),
        (pd.DataFrame({"id": ["a", "b"], "cluster": [1, None]}), "row 2: b needs a cluster"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_name_and_the_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=f"own.*{message}"):
        read(tmp_path, content)


def test_text_in_an_export_is_no_formula(tmp_path):
    write_csv(tmp_path / "t.csv", pd.DataFrame({"a": ["=1+1", "@x", "007", None], "b": [-1] * 4}))
    assert (tmp_path / "t.csv").read_text() == "a,b\n'=1+1,-1\n'@x,-1\n007,-1\n,-1\n"
    write_csv(tmp_path / "t.csv", pd.DataFrame({"a": ["é"]}))
    assert (tmp_path / "t.csv").read_bytes() == "\ufeffa\né\n".encode()


def test_the_manuals_example_on_arrays_leaves_out_planted_mistakes():
    features, truth, _ = planted([30] * 6, old=3, noise=0.5)
    clusters = np.where(np.arange(180) % 7 == 0, (truth + 1) % 6, truth)
    example = (
        (ROOT / "docs/own-baseline.md").read_text().partition("```python\n")[2].partition("```")[0]
    )
    exec(
        example,
        names := {"features": features, "clusters": clusters, "old": 3, "labelled_per_class": 16},
    )
    assert (
        truth[names["rows"]].tolist()
        == clusters[names["rows"]].tolist()
        == [3] * 8 + [4] * 8 + [5] * 8
    )
