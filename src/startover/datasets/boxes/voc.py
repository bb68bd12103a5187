"""Pascal VOC's format: an XML file for each photo, whose pixels count from 1."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from startover.datasets.boxes.finding import Finder, annotations_folder
from startover.datasets.boxes.photos import (
    Change,
    Frame,
    Mark,
    Photo,
    content_of,
    numbers,
    understanding,
)

CORNERS = "xmin", "ymin", "xmax", "ymax"


class Voc:
    """Its photo has the file's own name or else, because that outlasts no renaming, `filename`."""

    def __init__(self, file: Path, finder: Finder) -> None:
        self.file = file
        with understanding(file, "Pascal VOC's"):
            self.root = ElementTree.fromstring(content_of(file))
            if self.root.tag != "annotation":
                raise ValueError(f"it begins with <{self.root.tag}>, and not <annotation>")
            own = file.relative_to(annotations_folder(file) or file.parent).with_suffix("")
            (path,), stated = (
                finder.find([str(own)], file, suffix=False),
                self.root.findtext("filename"),
            )
            if stated and not os.path.isfile(path):
                (path,) = finder.find([stated.strip()], file)
            frame = Frame(path, [self.root.findtext(f"size/{s}") for s in ("width", "height")])
            marks = []
            for record in self.root.findall("object"):
                texts = [record.findtext(f"bndbox/{corner}") for corner in CORNERS]
                if not all(texts):
                    raise KeyError(f"an object's bndbox with {', '.join(CORNERS)}")
                left, top, right, bottom = numbers(texts)
                box = frame.box(left - 1, top - 1, right, bottom)
                marks.append(Mark(box, record.findtext("name", "").strip(), record))
            self.photos = [Photo(path, marks)]

    def changed(self, changes: Sequence[tuple[Mark, Change]]) -> Mapping[Path, bytes]:
        for (_, _, record), (label, _) in changes:
            if label is None:
                self.root.remove(record)
            else:
                name = record.find("name")
                (ElementTree.SubElement(record, "name") if name is None else name).text = label
        return {self.file: ElementTree.tostring(self.root, "utf-8") + b"\n"}
