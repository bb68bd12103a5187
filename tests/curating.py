"""A run's folder on planted embeddings, which is retrained by the real stages without Snakemake."""

from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

from startover.cli.main import main
from startover.curation.curated import Curated
from startover.curation.folder import OBEYED, RunFolder
from startover.curation.result import count_now
from startover.datasets.manifest import build_manifest, class_names
from startover.datasets.survey import load
from startover.discover.grouping import estimate_count
from startover.io.files import PORTABLE_VERSION, write_json
from startover.io.tables import read_table, write_embeddings, write_table
from startover.stages import group, number, pack
from tests.test_clustering import planted

CROW, FISH_CROW, JAY, OWL, TERN = (range(start, start + 20) for start in range(0, 100, 20))
LABELS = dict.fromkeys(CROW[:4], "crow") | dict.fromkeys(JAY[:4], "jay")


def ids(*parts):
    return [f"r{row}" for part in parts for row in ([part] if isinstance(part, int) else part)]


class Collection:
    """Crows and jays are known. Fish crows look just like crows, and owls and terns are new."""

    def __init__(self, folder, labels=LABELS, classes=4):
        self.out, self.file, self.labels = folder / "out", folder / "own.parquet", dict(labels)
        self.features = planted([40, 20, 20, 20], 0, noise=0.5, width=32)[0]
        self.save(range(100))
        own = {"layout": "embeddings", "path": str(self.file), "corrections": "corrections.csv"}
        RunFolder(self.out).save_settings({"datasets": {"own": own | {"classes": classes}}})
        write_json(self.out / "results/own/cluster-numbers.json", {})
        self.retrain()

    def save(self, rows):
        labels = [self.labels.get(row) for row in rows]
        table = {"id": ids(rows), "feature": list(self.features[list(rows)]), "label": labels}
        pd.DataFrame(table).to_parquet(self.file)

    def __call__(self, command, *words):
        main([command, str(self.out), *map(str, words)])

    def table(self):
        return Curated(self.out).look().table.set_index("id")

    def cluster(self, row):
        return int(self.table().loc[f"r{row}", "cluster"])

    def members(self, row):
        """The rows that are with this one."""
        table = self.table()
        return {int(id_[1:]) for id_ in table.index[table["cluster"] == self.cluster(row)]}

    def sheet(self, name):
        return pd.read_csv(self.out / f"{name}.csv", dtype=str, keep_default_na=False)

    def retrain(self, meanwhile=lambda: None, scramble=None):
        """With a generator to `scramble` them, the model's predictions are as bad as can be."""
        curated, folder = Curated(self.out), RunFolder(self.out)
        obeyed, began = curated.begin_run()
        settings = folder.settings()
        own = settings["datasets"]["own"]
        if began:
            own["classes"] = count_now(began, own["classes"])
            folder.save_settings(settings)
            curated.result.remember_groups(began)
        place = {"layout": "embeddings", "path": str(self.file), "cache": self.out}
        rows = build_manifest(load(**place, corrections=str(self.out / OBEYED)))
        meanwhile()
        with chdir(self.out):
            result = self._stages(rows, own["classes"], scramble)
            count = 0 if own["classes"] == "auto" else own["classes"]
            return Curated(Path.cwd()).end_run(
                result, load(**place), obeyed, count, again=bool(began)
            )

    def _stages(self, rows, classes, scramble):
        result = Path("results/own/discover")
        labels, features = result.parent / "manifest.parquet", result / "embeddings.parquet"
        vectors = self.features[[int(id_[1:]) for id_ in rows["id"]]]
        write_table(labels, rows)
        write_table(result.parent / "unreadable.parquet", pd.DataFrame({"path": [], "cause": []}))
        write_embeddings(features, rows, vectors)
        known, predictions = rows["class_index"].to_numpy(), result / "predictions.parquet"
        if classes == "auto":
            classes = estimate_count(vectors, known, rows["named"].to_numpy())[0]
        group.run(out=result, labels=labels, features=features, classes=classes, seed=0)
        table = read_table(predictions)
        if scramble:
            table["cluster"] = np.where(
                known >= 0, known, scramble.integers(classes, size=len(rows))
            )
        names = table["cluster"].map(class_names(rows)).astype("str").mask(table["outlier"])
        write_table(predictions, table.assign(seed=0, path="", label=names))
        memory = "results/own/cluster-numbers.json"
        more = {"memory": memory, "classes": classes, "embedded": True}
        number.run(out=result, labels=labels, predictions=predictions, **more)
        files = {
            "classifier": result / "classifier.safetensors",
            "numbers": result / "numbers.json",
        }
        pack.run(
            out=result, labels=labels, cropper={}, banked=False, version=PORTABLE_VERSION, **files
        )
        return result
