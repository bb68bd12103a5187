"""Give the clusters the numbers that their members had in the result before."""

from pathlib import Path

from startover.clustering.numbering import renumber
from startover.datasets.manifest import class_names, training_rows
from startover.io.files import read_json, write_json
from startover.io.tables import read_table


def run(*, out: Path, labels: Path, predictions: Path, memory: str) -> None:
    """The file `memory` holds the earlier numbers, and is brought up to date."""
    rows, file = training_rows(labels).merge(read_table(predictions)), Path(memory)
    clusters = dict(zip(rows["hash"], rows["cluster"].tolist(), strict=True))
    numbers, remembered = renumber(
        read_json(file) if file.exists() else {}, clusters, list(class_names(rows))
    )
    write_json(file, remembered)
    write_json(out / "numbers.json", {"numbers": [numbers[c] for c in sorted(numbers)]})
