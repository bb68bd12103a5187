"""Finding the photo that a file of boxes means, when folders have moved since it was written."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from startover.datasets.names import composed, resolve
from startover.datasets.tree import find_images
from startover.errors import UserError

ANNOTATIONS = re.compile(r"(\w+[_-])?annotations?|xmls?|labels", re.IGNORECASE)
IMAGES = {"images", "jpegimages", "data", "photos", "pics", "imgs"}
Parts = tuple[str, ...]


def _parts(path: str) -> Parts:
    """Label Studio gives a local file as an address."""
    path = unquote(path.partition("/?d=")[2]) or path
    return tuple(os.path.normpath(composed(path).casefold().replace("\\", "/")).split("/"))


def annotations_folder(file: Path) -> Path | None:
    """The one that holds the file, or that holds its folder as VOC's `Annotations` may."""
    if ANNOTATIONS.fullmatch(file.parent.name):
        return file.parent
    deeper = file.parents[1:3] if file.suffix.lower() == ".xml" else ()
    return next((each for each in deeper if each.name.lower() == "annotations"), None)


class Finder:
    """Looks from a file's folder on or, if that is one of annotations, from above it."""

    def __init__(self) -> None:
        self._named: dict[Path, dict[str, list[tuple[str, Parts]]]] = {}

    def find(self, names: Sequence[str], file: Path, *, suffix: bool = True) -> list[str]:
        """The folders with which all `names` begin may be another machine's, but no later one."""
        levels = zip(*(_parts(name)[:-1] for name in names), strict=False)
        shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
        return [self._one(name, shared, file, suffix) for name in names]

    def _one(self, name: str, shared: int, file: Path, suffix: bool) -> str:
        if suffix and os.path.isfile(path := resolve(file.parent, name)):
            return path
        root, typed, found = (annotations_folder(file) or file).parent, _parts(name), {}
        for each, own in self._below(root).get(typed[-1], []):
            own = own if suffix else (*own[:-1], os.path.splitext(own[-1])[0])
            if own[shared - len(typed) :] == typed[shared:]:
                above = own[: shared - len(typed)]  # another site's photo may have the same name
                if own[-len(typed) :] == typed[-len(own) :] or IMAGES.issuperset(above):
                    found[os.path.realpath(each)] = each
        paths = list(found.values())
        # VOC's masks, and the splits of COCO, repeat the names of photos.
        for wanted in str(file.parent), "/JPEGImages", f"/{file.stem.rpartition('_')[2]}":
            paths = [path for path in paths if f"{wanted}/" in path] or paths
        if len(paths) > 1:
            raise UserError(f"{file}: '{name}' may be {paths[0]} or {paths[1]}. Give its path.")
        return paths[0] if paths else resolve(file.parent, name)

    def _below(self, root: Path) -> dict[str, list[tuple[str, Parts]]]:
        if root not in self._named:
            named = self._named[root] = defaultdict[str, list[tuple[str, Parts]]](list)
            for path in find_images(root)[0]:
                own = _parts(os.path.relpath(path, root))
                for form in {own[-1], os.path.splitext(own[-1])[0]}:
                    named[form].append((path, own))
        return self._named[root]
