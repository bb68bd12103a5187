"""Ultralytics' YOLO format: a YAML file of classes and splits, and a text file for each photo."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from startover.datasets.boxes.photos import (
    Change,
    Mark,
    Numbering,
    Photo,
    around,
    content_of,
    shares,
    understanding,
)
from startover.datasets.tree import SPLIT, find_images
from startover.errors import UserError
from startover.io.boxes import between

CLASS_LISTS = "classes.txt", "obj.names"  # which stand in for the YAML file, as in Darknet
NOTHING = "", "null", "Null", "NULL", "~"


class Yolo:
    """An outline or a turned box counts by the box around it."""

    def __init__(self, file: Path) -> None:
        self.file, self.lists, self.lines = file, dict[Path, list[str]](), dict[Path, Any]()
        with understanding(file, "YOLO's"):
            self.document, texts = self._settings()
            names = texts["names"]
            if not isinstance(names, list | dict):
                raise ValueError("names must list the classes")
            pairs = enumerate(names) if isinstance(names, list) else names.items()
            self.names = {int(number): name.strip() for number, name in pairs}
            base = file.parent / os.path.expanduser(texts.get("path", ""))
            typed = {
                k: text for k, text in texts.items() if SPLIT.fullmatch(k) and text not in NOTHING
            }
            self.splits = {
                key: [self._place(base, t) for t in (each if isinstance(each, list) else [each])]
                for key, each in typed.items()
            }
        places = [place for each in self.splits.values() for place in each]
        absent = [place for place in places if not place.exists()]
        paths = (path for place in places if place.exists() for path in self._listed(place))
        self.photos = list(map(self._photo, dict.fromkeys(paths)))
        if not self.photos:
            where = f"There is no {absent[0]}." if absent else "It needs a key such as train."
            raise UserError(f"{file} leads to no image. {where}")
        if not self.lines:
            raise UserError(f"{file} has no labels, such as {_labels_of(self.photos[0].path)}.")
        self.photos += [Photo(str(place), [], "No such file or directory") for place in absent]

    def _settings(self) -> tuple[Any, Any]:
        """As YAML means them, and as text, because a class may be named 007 or no."""
        content = content_of(self.file)
        if self.file.name in CLASS_LISTS:
            photos = (
                self.file.parent.parent if self.file.parent.name == "labels" else self.file.parent
            )
            return {}, {
                "names": content.decode("utf-8-sig").strip().splitlines(),
                "train": str(photos),
            }
        try:
            return yaml.safe_load(content), yaml.load(content, yaml.BaseLoader)
        except yaml.YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from error

    def _place(self, base: Path, typed: str) -> Path:
        """A path may start on another machine, or with Roboflow's `..`, and end in this folder."""
        parts = PurePosixPath(os.path.expanduser(typed.replace("\\", "/"))).parts
        least = 1 + (parts[-1:] == ("images",) and parts[-2:-1] not in ((), ("..",), ("/",)))
        tails = (parts[start:] for start in range(len(parts) - least + 1))
        own = [self.file.parent.joinpath(*tail) for tail in tails if ".." not in tail]
        choices = [base.joinpath(*parts), *own]
        return Path(os.path.abspath(next((each for each in choices if each.exists()), choices[0])))

    def _listed(self, place: Path) -> list[str]:
        if place.is_dir():
            return find_images(place)[0]
        with understanding(place, "YOLO's"):
            lines = filter(None, map(str.strip, place.read_text("utf-8-sig").splitlines()))
            self.lists[place] = [str(self._place(place.parent, line)) for line in lines]
        return self.lists[place]

    def _photo(self, path: str) -> Photo:
        beside = Path(path).with_suffix(".txt")
        if not (file := next(filter(Path.is_file, [_labels_of(path), beside]), None)):
            return Photo(path, [])
        if file not in self.lines:
            with understanding(file, "YOLO's"):
                text = content_of(file).decode("utf-8-sig")
            self.lines[file] = [line.split() for line in text.splitlines()]
        marks = []
        for number, words in enumerate(self.lines[file], 1):
            with understanding(f"{file}, line {number},", "YOLO's"):
                marks += [self._mark(words)] if words else []
        return Photo(path, marks)

    def _mark(self, words: list[str]) -> Mark:
        if float(words[0]) not in self.names:
            raise ValueError(f"{self.file.name} names no class {words[0]}")
        if len(words) < 5:
            raise ValueError("a class needs four numbers after it")
        tracked = len(words) == 7 and words[6].isdecimal()  # a confidence and a track's number
        if len(words) <= 6 or tracked or "kpt_shape" in self.document:
            x, y, width, height = shares(words[1:5])
            corners = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        else:
            corners = around(shares(words[1 : len(words) - 1 + len(words) % 2]))
        return Mark(between(*corners), self.names[int(float(words[0]))], words)

    def changed(self, changes: Sequence[tuple[Mark, Change]]) -> Mapping[Path, bytes]:
        """Its paths start at its own folder, and so hold wherever all is put."""
        number = Numbering(self.names)
        for (_, _, words), (label, _) in changes:
            words[:] = [] if label is None else [str(number(label)), *words[1:]]
        texts = {file: map(" ".join, filter(None, lines)) for file, lines in self.lines.items()}
        for file, paths in self.lists.items():
            texts[file] = map("./{}".format, (os.path.relpath(p, file.parent) for p in paths))
        files = {file: "".join(f"{line}\n" for line in each) for file, each in texts.items()}
        document = {
            k: v for k, v in self.document.items() if k not in ("path", "download", *self.splits)
        }
        for key, places in self.splits.items():
            if found := [os.path.relpath(p, self.file.parent) for p in places if p.exists()]:
                document[key] = found if found[1:] else found[0]
        names = [number.names.get(n, f"unused {n}") for n in range(max(number.names) + 1)]
        document |= {"nc": len(names), "names": names}
        files[self.file] = yaml.safe_dump(document, sort_keys=False, allow_unicode=True)
        if self.file.name in CLASS_LISTS:
            files[self.file] = "".join(f"{name}\n" for name in names)
        return {file: text.encode() for file, text in files.items()}


def _labels_of(photo: str) -> Path:
    return Path("/labels/".join(photo.rsplit("/images/", 1))).with_suffix(".txt")
