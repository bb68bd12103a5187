"""Telling a label that a person changed from one that a spreadsheet has only retyped."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress

from startover.datasets.names import loosely

MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
PART = rf"(?:\d{{1,4}}|{MONTH})"
DATE = re.compile(
    rf"(?=.*\d){PART}(?:[-/.: ]+{PART}){{1,5}}(?: ?[ap]m)?|{MONTH}\d{{1,4}}", re.IGNORECASE
)
TRUTHS = (
    {"true", "wahr", "vrai", "verdadero", "vero", "waar"},
    {"false", "falsch", "faux", "falso", "onwaar"},
)


def same(typed: str, written: str) -> bool:
    """A spreadsheet saves 007 as 7, 1e5 as 1.00E+05, and 0.5 perhaps as 0,5."""
    if typed == written or loosely(typed) == loosely(written):
        return True
    with suppress(ValueError):
        tolerance = 5e-3 if "e" in typed.lower() else 1e-14
        return math.isclose(_number(typed), _number(written), rel_tol=tolerance)
    return any({typed.lower(), written.lower()} <= words for words in TRUTHS)


def _number(text: str) -> float:
    return float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)


def changed(pairs: Sequence[tuple[str, str]], known: Collection[str]) -> dict[int, str]:
    """Of pairs of a typed and a written label, those that a person changed, with the class meant.

    Raises ValueError with the cause where that cannot be told.
    """
    counts, meanings = Counter(pairs), {}
    for typed, written in counts:
        # A name like 1-2 comes back as a date, in any of many forms, but in all its rows alike.
        dated = DATE.fullmatch(written) and (DATE.fullmatch(typed) or re.fullmatch(r"\d{5}", typed))
        turned = dated and typed not in known and not counts[written, written]
        if turned and counts[typed, written] == max(counts[p] for p in counts if p[1] == written):
            meanings[typed] = written
    found = {}
    for place, (typed, written) in enumerate(pairs):
        if typed == written or meanings.get(typed) == written:
            continue
        exact = typed in known and (written, written) in counts  # nothing retyped this name
        if exact or not same(typed, written):
            alike = [name for name in known if same(typed, name)]
            found[place] = typed if typed in known else meanings.get(typed) or (alike or [typed])[0]
    for label in set(found.values()) - set(known):
        if DATE.fullmatch(label) and meanings:
            raise ValueError(f"a spreadsheet has turned names into dates, and '{label}' is one")
    if len(found) > 4 and Counter(found.values()) == Counter(pairs[place][1] for place in found):
        raise ValueError("its labels seem to have been sorted without the other columns")
    return found
