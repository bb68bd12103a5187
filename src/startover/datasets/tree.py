"""A folder with a subfolder per known class, at any depth, and one of unlabelled images."""

import mimetypes
import os
import re
import stat
from collections import Counter, defaultdict, deque
from collections.abc import Collection
from pathlib import Path

from startover.datasets.classes import Choices, means_no_class, settle
from startover.datasets.entries import Entry, Listing, Skipped
from startover.datasets.hashes import check_file
from startover.datasets.names import composed, loosely
from startover.errors import UserError

# What systems and NAS boxes keep beside photos. `Trash` and `recycled` may well be classes.
CLUTTER = re.compile(
    r"__macosx|thumbs\.db|desktop\.ini|lost\+found|found\.\d+|system volume information|recycler"
    r"|[#@$~](recycle(\.bin)?|(recently-)?snapshots?|eadir|sharebin|tmp|transcode|sharesnap)"
    r"|recycle[ _]?bin|recently deleted|network trash folder|temporary items|s-1-5-[\d-]+",
    re.IGNORECASE,
)
SPLIT = re.compile(
    r"(seg_)?(train(ing)?|val(id(ation)?)?|test(ing)?|dev|eval|holdout)(_?(set|data|images))?\d*",
    re.IGNORECASE,
)
OTHER_FILES = {
    ".mkv",
    ".m4v",
    ".mts",
    ".m2ts",
    ".wmv",
    ".flv",
    ".7z",
    ".rar",
    ".iso",
    ".xmp",
    ".aae",
}
MOST_FILES = 5_000_000
STRAYS = 0.1  # of the largest folder; so few images at the top are hardly the pile to sort
TYPES = mimetypes.MimeTypes()  # Python's own list, which is the same on every machine


def read(folder: Path, choices: Choices = Choices()) -> Listing:  # noqa: B008
    """An image's class is the path of its folder. Images at the top are unlabelled too."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. A CSV file needs layout: table.")
    paths, skipped = find_images(folder)
    ids = [os.path.relpath(path, folder) for path in paths]
    sizes = Counter(map(os.path.dirname, ids))
    piles = _piles(folder, sizes, choices)
    names, notes = _without_splits(folder, sizes.keys() - piles, choices)
    typed = [composed(names.get(os.path.dirname(id_), "")) for id_ in ids]
    classes, more = settle(typed, choices, folder)
    strays, largest = sizes[""], max(sizes, key=sizes.__getitem__, default="")
    only_strays = 0 < strays == sum(not classes[name] for name in typed) < STRAYS * sizes[largest]
    if only_strays and not (choices.unlabelled or choices.hiding):
        raise UserError(
            f"The only unlabelled images of {folder} are the {strays} at its top. If a folder such "
            f"as '{largest}' holds those to sort, add --unlabelled '{largest}'. "
            "If not, add --unlabelled '.'"
        )
    entries = [
        Entry(id_, path, "labelled" if classes[name] else "unlabelled", classes[name], None)
        for id_, path, name in zip(ids, paths, typed, strict=True)
    ]
    return Listing(entries, folder, None, skipped=tuple(skipped), notes=(*notes, *more))


def _piles(folder: Path, places: Collection[str], choices: Choices) -> set[str]:
    """The folders whose images are unlabelled."""
    named = [os.path.relpath(folder / name, folder) for name in choices.unlabelled]
    parts = {loosely(part) for place in places for part in place.split("/")}
    for name in named:
        if not (folder / name).is_dir() and loosely(name) not in parts:
            raise UserError(f"{folder} has no subfolder '{name}' of unlabelled images.")
    choices = choices._replace(unlabelled=named)
    below = tuple(f"{name}/" for name in named)
    return {
        place
        for place in places
        if f"{place}/".startswith(below)
        or any(means_no_class(part, choices) for part in place.split("/"))
    }


def _without_splits(
    folder: Path, places: Collection[str], choices: Choices
) -> tuple[dict[str, str], list[str]]:
    """Each folder's path without a level such as train and test, and a note on each level."""
    children = defaultdict(set)
    for parts in (tuple(place.split("/")) for place in places):
        for depth, part in enumerate(parts):
            children[parts[:depth]].add(part)
    levels, notes = set(), set()
    for parent, names in children.items():
        splits = sorted(n for n in names if SPLIT.fullmatch(n) and n not in choices.literal)
        if len(splits) == len(names):
            levels.add(parent)
            notes.add(f"The folders {', '.join(splits)} are no classes, so that level is ignored.")
        elif len(splits) > 1:
            raise UserError(
                f"In {folder.joinpath(*parent)}, {' and '.join(splits)} look like a dataset's "
                f"splits, but {min(names - set(splits))} does not. Move it or, if they are all "
                f"classes, add --literal {' '.join(splits)}."
            )
    paths = {place: tuple(place.split("/")) for place in places}
    kept = {
        place: [p for at, p in enumerate(parts) if parts[:at] not in levels]
        for place, parts in paths.items()
    }
    return {place: "/".join(parts) for place, parts in kept.items()}, sorted(notes)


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
                    if child.name[0] != "." and not CLUTTER.fullmatch(child.name):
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
    if suffix in OTHER_FILES or not TYPES.types_map[True].get(suffix, "image/").startswith(
        "image/"
    ):
        raise OSError(0, f"a {suffix} file is no image")
    check_file(path)
    if not os.access(path, os.R_OK):
        raise OSError(0, "Permission denied")
