"""Show a result's files at their method's fixed paths, and remove those of other results there."""

from pathlib import Path

from startover.io.files import duplicate, same_content


def run(*, out: Path, originals: list[Path], shown: list[str]) -> None:
    for original in originals:
        duplicate(original, out / original.name)
    for name in shown:
        if not same_content(originals[0].with_name(name), out / name):
            (out / name).unlink(missing_ok=True)
