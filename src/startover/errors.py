"""The error that users see without a traceback."""

from collections.abc import Sequence
from difflib import get_close_matches

MOST_LISTED = 10
# The Slurm executor looks for this in a failed job's log, because no retry can mend it.
WRONG_BUILD = "This build of torch does not suit the GPU"


class UserError(Exception):
    """A problem that the user can mend. The message names the cause and what to change."""


def suggest(word: str, choices: Sequence[str]) -> str:
    """A sentence that offers the closest choice, or else all of them."""
    close = get_close_matches(word.lower(), choices, n=1, cutoff=0.7)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."


def listed(problems: Sequence[str]) -> str:
    """The first few problems, each on an indented line of its own."""
    lines = list(problems[:MOST_LISTED])
    if len(problems) > MOST_LISTED:
        lines.append(f"... and {len(problems) - MOST_LISTED} more")
    return "".join(f"\n  {line}" for line in lines)
