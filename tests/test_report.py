"""The report's figures, on planted results of any size."""

import re

import pandas as pd
import pytest

from benchmarks.report import planted_report
from tests import browser


@pytest.mark.parametrize(("images", "classes"), [(400, 4), (100_000, 100)])
@pytest.mark.slow
def test_the_report_shows_the_planted_figures_and_stays_small(tmp_path, images, classes):
    planted_report(tmp_path, images, classes, photos=20)
    truth, found = (
        pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("truth", "predictions")
    )
    wrong = truth.merge(found).query("truth == 'class 002' and cluster == 3")
    with browser.opened(tmp_path / "report.html", width=400 if classes == 4 else 1280) as page:
        rows = [re.sub(r"\s+", " ", text) for text in page.locator("tr").all_inner_texts()]
        assert f"class 002 {'Cluster 3' if classes == 4 else 'class 003'} {len(wrong)}" in rows
        after = next(row for row in rows if row.startswith("After it"))
        assert float(after.split()[2]) == pytest.approx(
            100 - 100 * len(wrong) / len(truth), abs=0.05
        )
        assert page.locator(".gallery").count() == classes
        assert page.locator("img").count() <= 5_000
        assert page.locator("*").count() < 25_000
