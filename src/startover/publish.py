"""Copying the configured results to their fixed paths.

python -m startover.publish PATH SOURCE [PATH SOURCE ...]; an empty SOURCE removes PATH.
"""

import shutil
import sys
from pathlib import Path

from startover.errors import UserError
from startover.files import atomic


def publish(sources: dict[str, str]) -> None:
    for path, source in sources.items():
        if source:
            with atomic(Path(path)) as temporary:
                shutil.copyfile(source, temporary)
        else:
            Path(path).unlink(missing_ok=True)


if __name__ == "__main__":
    try:
        publish(shown := dict(zip(sys.argv[1::2], sys.argv[2::2], strict=True)))
        print(*(f"{path} shows {source}" for path, source in shown.items() if source), sep="\n")
    except UserError as error:
        sys.exit(f"Error: {error}")
