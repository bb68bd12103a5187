"""Write, for each known class, how often its held-back labels got their right name."""

from pathlib import Path

from startover.discover.card import read_card
from startover.errors import UserError
from startover.io.tables import write_table


def run(*, out: Path, classifier: Path) -> None:
    if not (card := read_card(classifier)):
        raise UserError(f"{classifier} is an earlier version's, which has no report card.")
    write_table(out / "report_card.parquet", card.classes)
