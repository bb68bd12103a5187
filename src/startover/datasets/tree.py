"""A folder with a subfolder per known class, at any depth, and one of unlabelled images."""

import mimetypes
import os
import stat
from collections import deque
from pathlib import Path

from startover.datasets.entries import Entry, Listing, Skipped
from startover.datasets.hashes import check_file
from startover.datasets.names import composed
from startover.errors import UserError

UNLABELLED = ("unlabelled", "unlabeled", "unsorted", "unknown")
CLUTTER = {"__macosx", "@eadir", "thumbs.db", "desktop.ini"}  # what systems leave beside photos
MOST_FILES = 5_000_000
TYPES = mimetypes.MimeTypes()  # Python's own list, which is the same on every machine


def read(folder: Path, unlabelled: str | None = None) -> Listing:
    """An image's class is the path of its folder. Images at the top are unlabelled too."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. A CSV file needs layout: table.")
    if unlabelled and not (folder / unlabelled).is_dir():
        raise UserError(f"{folder} has no subfolder '{unlabelled}' of unlabelled images.")
    chosen = f"{os.path.relpath(folder / unlabelled, folder)}/" if unlabelled else None
    paths, skipped = find_images(folder)
    entries = []
    for path in paths:
        id_ = os.path.relpath(path, folder)
        label = os.path.dirname(id_)
        usual = any(part.casefold() in UNLABELLED for part in label.split("/"))
        if not label or (id_.startswith(chosen) if chosen else usual):
            entries.append(Entry(id_, path, "unlabelled", None, None))
        else:
            entries.append(Entry(id_, path, "labelled", composed(label), None))
    return Listing(entries, folder, None, skipped=tuple(skipped))


def find_images(folder: Path) -> tuple[list[str], list[Skipped]]:
    """The files that may be images, and the others with the cause. Hidden ones count as neither."""
    paths, skipped, seen = [], [], set()
    pending = deque([str(folder)])
    while pending:
        path = pending.popleft()
        try:
            path.encode()
            status = os.stat(path)
            if not stat.S_ISDIR(status.st_mode):
                _check_kind(path)
                paths.append(path)
            elif (status.st_dev, status.st_ino) in seen:
                raise OSError(0, "a link to a folder that was read already")
            else:
                seen.add((status.st_dev, status.st_ino))
                for child in sorted(os.scandir(path), key=lambda child: child.name):
                    if child.name[0] != "." and child.name.casefold() not in CLUTTER:
                        # Links come last, so that a folder goes by its own name.
                        (pending.append if child.is_symlink() else pending.appendleft)(child.path)
        except OSError as error:
            skipped.append(Skipped(path, str(error.strerror)))
        except UnicodeEncodeError:
            skipped.append(
                Skipped(os.fsencode(path).decode(errors="replace"), "its name is not UTF-8")
            )
        if len(paths) + len(skipped) > MOST_FILES:
            raise UserError(f"{folder} holds more than {MOST_FILES:,} files, which is the limit.")
    return sorted(paths), skipped


def _check_kind(path: str) -> None:
    """Videos and documents are told by their names, which spares reading them."""
    suffix = os.path.splitext(path)[1].lower()
    if not TYPES.types_map[True].get(suffix, "image/").startswith("image/"):
        raise OSError(0, f"a {suffix} file is no image")
    check_file(path)
    if not os.access(path, os.R_OK):
        raise OSError(0, "Permission denied")
