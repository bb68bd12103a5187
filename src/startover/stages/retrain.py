"""Start over: the baseline's training again, with `--selected` images as labelled ones."""

from startover.stages.baseline import run

__all__ = ["run"]
