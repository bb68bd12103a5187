"""Give files of `discover`'s last round the names that every method's files have."""

from pathlib import Path

from startover.io.files import duplicate


def run(*, out: Path, files: list[Path], makes: list[str]) -> None:
    for file, name in zip(files, makes, strict=True):
        duplicate(file, out / name, link=False)
