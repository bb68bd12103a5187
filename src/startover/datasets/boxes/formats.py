"""Telling a collection of boxes from other data, and opening its files."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from startover.datasets.boxes.coco import Coco
from startover.datasets.boxes.finding import Finder
from startover.datasets.boxes.megadetector import MegaDetector
from startover.datasets.boxes.photos import Document, content_of, understanding
from startover.datasets.boxes.voc import Voc
from startover.datasets.boxes.yolo import CLASS_LISTS, Yolo
from startover.datasets.tree import SPLIT
from startover.errors import UserError

YAML, HEAD_BYTES = (".yaml", ".yml"), 4096
USUAL_NAMES = {"data.yaml", "dataset.yaml", "_annotations.coco.json"}


def holds_boxes(path: Path) -> bool:
    """A JSON file does if it is an object with `images`. Other ones are tables."""
    if path.is_dir():
        return bool(_usual_files(path))
    if path.suffix.lower() == ".json":
        with suppress(OSError, ValueError, RecursionError):
            content = content_of(path)
            if b"{" in content[:8] and b"images" in content.replace(b"\0", b""):
                with suppress(ValueError):
                    return "images" in json.loads(content)
                return b"annotations" in content or b"detections" in content  # it is damaged
    return path.suffix.lower() in (*YAML, ".xml") or path.name in CLASS_LISTS


def _usual_files(folder: Path) -> list[Path]:
    """Those at its top, or in a folder of annotations or of a split. Other folders are classes."""
    inner = (p for p in _children(folder) if "annot" in p.name.lower() or SPLIT.fullmatch(p.name))
    files = [*_children(folder), *(file for each in inner for file in _children(each))]
    named = [file for file in files if file.name.lower() in USUAL_NAMES]
    if not named and ((folder / "labels").is_dir() or (folder / "obj.names").exists()):
        named = [folder / name for name in CLASS_LISTS if (folder / name).exists()]
    return [f for f in named if f.parent == folder][:1] or named or _voc_files(files)


def _children(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(path for path in folder.iterdir() if path.name[0] != ".")
    return []


def _voc_files(files: Iterable[Path]) -> list[Path]:
    """None if no XML file among the first is of that format, as a camera's are not."""
    found = [file for file in files if file.suffix.lower() == ".xml" and file.name[0] != "."]
    for file in found[:10]:
        with suppress(OSError), file.open("rb") as opened:
            head = opened.read(HEAD_BYTES).replace(b"\0", b"")
            if b"<annotation>" in head or b"<annotation " in head:
                return found
    return []


def open_documents(path: Path) -> list[Document]:
    files = (
        [path] if not path.is_dir() else _usual_files(path) or _voc_files(sorted(path.rglob("*")))
    )
    if not files:
        raise UserError(f"{path} holds no boxes. Name their JSON or YAML file, or classes.txt.")
    finder = Finder()
    return [_opened(file, finder) for file in files]


def _opened(file: Path, finder: Finder) -> Document:
    if file.suffix.lower() in YAML or file.name in CLASS_LISTS:
        return Yolo(file)
    if file.suffix.lower() == ".xml":
        return Voc(file, finder)
    with understanding(file, "COCO's or MegaDetector's"):
        document = json.loads(content_of(file))
        if not isinstance(document, dict):
            raise ValueError("it must be an object with a list of images")
        detected = "detection_categories" in document or "detections" in str(document["images"][:1])
    return MegaDetector(file, document) if detected else Coco(file, document)


def root_of(documents: list[Document]) -> Path:
    """The folder that holds their files, and all their photos that exist."""
    photos = (photo.path for each in documents for photo in each.photos)
    paths = [*(each.file for each in documents), *filter(os.path.exists, photos)]
    return Path(os.path.commonpath({os.path.dirname(str(path)) for path in paths}))
