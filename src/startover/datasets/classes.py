"""Which typed labels and folder names are classes, which are one class, and which mean none."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from startover.datasets.names import loosely
from startover.errors import UserError

NO_CLASS = re.compile(
    r"|[?-]+|#?n/a|nan|<na>|null|tbd|todo|inbox|nolabel|to(sort|label|classify)|tobesorted"
    r"|un(label+ed|sorted|known|classified|categori[sz]ed|identified|assigned)"
)
DOUBTFUL = {"na", "none", "-1"}  # how R, Python and scikit-learn write "no label", yet also names
MOST_SHOWN = 40


class Choices(NamedTuple):
    """What the user has said about a dataset's names."""

    unlabelled: Collection[str] = ()
    literal: Collection[str] = ()  # names that are classes just as they are spelt
    columns: Collection[str] = ()  # of a table: those of the path and of the label
    hiding: bool = False  # whether labels are hidden later, so that none needs to be missing


def means_no_class(name: str, choices: Choices) -> bool:
    named = loosely(name) in map(loosely, choices.unlabelled)
    return named or (name not in choices.literal and bool(NO_CLASS.fullmatch(loosely(name))))


def settle(
    names: Iterable[str], choices: Choices, source: object
) -> tuple[dict[str, str | None], list[str]]:
    """The class of each name, or None, and notes on all that is not taken as it is spelt."""
    sizes = Counter(names)
    classes = {name: None if means_no_class(name, choices) else name for name in sizes}
    doubtful = [
        n for n in sizes if classes[n] and loosely(n) in DOUBTFUL and n not in choices.literal
    ]
    # Without any other unlabelled image, only one reading leaves something to do.
    if doubtful and (None in classes.values() or choices.hiding):
        name = doubtful[0]
        raise UserError(
            f"{source}: '{name}' may be a class, or mean that an image has no label. Say which, "
            f"with --literal={name} or --unlabelled={name} or the keys of those names."
        )
    classes |= dict.fromkeys(doubtful)
    notes = [f"'{name}' counts as unlabelled." for name in sizes if name and not classes[name]]
    spellings: dict[str, str] = {}
    for name in sorted(sizes, key=lambda name: (-sizes[name], name)):
        if classes[name] and name not in choices.literal:
            usual = classes[name] = spellings.setdefault(loosely(name), name.strip())
            if usual != name.strip() and len(loosely(name)) < 3 and loosely(name).isalpha():
                raise UserError(
                    f"{source}: '{usual}' and '{name}' differ only in letter case. Spell them "
                    f"alike or, if they are two classes, add --literal {usual} {name}."
                )
            notes += [f"'{name}' counts as '{usual}'."] * (usual != name)
    return classes, notes


def overview(labels: Iterable[str | None]) -> str:
    """The classes and their sizes, the largest first."""
    sizes = sorted(Counter(filter(None, labels)).items(), key=lambda pair: (-pair[1], pair[0]))
    shown = [f"{name} ({size:,})" for name, size in sizes]
    if len(shown) > MOST_SHOWN:
        half = MOST_SHOWN // 2
        shown[half:-half] = [f"... {len(shown) - MOST_SHOWN:,} more ..."]
    return ", ".join(shown)
