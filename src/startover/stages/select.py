"""Select the cleanest images of each new cluster. `--first` is the first round's summary."""

from pathlib import Path
from typing import Literal

import numpy as np

from startover.datasets.manifest import training_rows
from startover.errors import UserError
from startover.io.files import read_json, write_json
from startover.io.tables import read_table, write_table
from startover.runtime.progress import log
from startover.selection.choice import agreement_counts, select, settle_omega


def run(
    *,
    out: Path,
    labels: Path,
    scores: Path,
    first: Path | None = None,
    classes: int,
    gamma: float | Literal["auto"],
    constrained: bool = True,
) -> None:
    known = training_rows(labels)["class_index"]
    old = int(known.max()) + 1
    if classes <= old:
        raise UserError(
            f"All {classes} classes have labels, so there is no new cluster to select from. "
            "Set the dataset's `classes` to a larger number, or ask for the baseline alone."
        )
    new, cap = np.arange(old, classes), int((known >= 0).sum()) // old
    table = read_table(scores)
    clusters = table["cluster"].to_numpy()
    counts = agreement_counts(clusters, table["corrected"].to_numpy(), new)
    quantile, omega = settle_omega(counts, read_json(first)["gamma"] if first else gamma, cap)
    raised, omega = omega == 0, max(omega, 1)
    rows = select(clusters, table["score"].to_numpy(), table["support"].to_numpy(), new, omega)
    if not constrained:  # omega is then only the number of images that an old class gives
        rows, omega = np.flatnonzero((clusters >= old) & (clusters == table["corrected"])), cap
    sizes = np.bincount(clusters[rows], minlength=classes)[new]
    summary = {
        "gamma": quantile,
        "omega": omega,
        "omega_raised": raised,
        "cap": cap,
        "selected": len(rows),
        "short_clusters": int((sizes < omega).sum()),
        "empty_clusters": int((sizes == 0).sum()),
    }
    log.info(
        f"gamma {quantile:.3g} gives omega {omega}{' (raised from 0)' * raised}: {len(rows)} "
        f"images; {summary['short_clusters']} of {len(new)} new clusters have fewer"
    )
    write_table(out / "selection.parquet", table.iloc[rows][["id", "cluster", "score"]])
    write_json(out / "selection.json", summary)
