"""Give the clusters the numbers that their members had in the result before."""

from pathlib import Path
from statistics import mode

from startover.curation.numbering import renumber
from startover.datasets.log import unnamed
from startover.datasets.manifest import class_names, training_rows
from startover.io.files import read_json, write_json
from startover.io.tables import read_table
from startover.runs.paths import LOG_LOCK
from startover.runtime.locks import waiting_for


def run(
    *, out: Path, labels: Path, predictions: Path, memory: str, classes: int | str, embedded: bool
) -> None:
    """The file `memory` holds the earlier numbers, and is brought up to date."""
    rows, file = training_rows(labels).merge(read_table(predictions)), Path(memory)
    identities = rows["id" if embedded else "hash"]
    clusters = dict(zip(identities, rows["cluster"].tolist(), strict=True))
    held = (
        identities[rows["label"].isna()]
        .groupby(rows["class_index"])
        .agg(list)
        .drop(-1, errors="ignore")
    )
    with waiting_for(Path(LOG_LOCK)):
        known = read_json(file) if file.exists() else {}
        # A group that is held together without a name goes by its number.
        earlier = (mode(map(known.get("images", {}).get, images)) for images in held)
        names = [*class_names(rows), *(unnamed(n) if n is not None else "" for n in earlier)]
        numbers, remembered = renumber(
            known, clusters, names, classes if isinstance(classes, int) else 0
        )
        write_json(file, remembered)
    write_json(out / "numbers.json", {"numbers": [numbers[c] for c in sorted(numbers)]})
