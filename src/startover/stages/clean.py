"""Delete the banks, backbones and folders of earlier versions that no present result needs."""

from pathlib import Path
from typing import Any

from startover.runs.cleaning import clean
from startover.runs.settings import check_settings


def run(*, out: Path, config: dict[str, Any]) -> None:
    print(clean(check_settings(config)), flush=True)
