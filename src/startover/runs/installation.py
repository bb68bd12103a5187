"""Where the Snakefile, config.yaml and workflow/ lie: in an installed package, or in a clone."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
WORKFLOW_ROOT = PACKAGE / "_home" if (PACKAGE / "_home").is_dir() else PACKAGE.parents[1]
