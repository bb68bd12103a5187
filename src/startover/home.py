"""Where the Snakefile, config.yaml and workflow/ lie: in an installed package, or in a clone."""

from pathlib import Path

_PACKAGED = Path(__file__).with_name("_home")
HOME = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2]
