"""COCO's format (cocodataset.org), and COCO Camera Traps: left, top, width and height in pixels."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from startover.datasets.boxes.finding import Finder
from startover.datasets.boxes.photos import (
    Change,
    Frame,
    Mark,
    Numbering,
    Photo,
    around,
    json_bytes,
    numbers,
    understanding,
)
from startover.io.boxes import WHOLE

EMPTY = ("empty", "blank")  # as the category of a whole photo


class Coco:
    """An annotation without a box is one of the whole photo. A crowd's region is no object."""

    def __init__(self, file: Path, document: dict[str, Any]) -> None:
        self.file, self.document = file, document
        with understanding(file, "COCO's"):
            self.names = {int(c["id"]): str(c["name"]) for c in document.get("categories", [])}
            self.records, of_photo = document["annotations"], defaultdict(list)
            for record in self.records:
                of_photo[str(record["image_id"])].append(record)
            if lacking := of_photo.keys() - {str(image["id"]) for image in document["images"]}:
                raise ValueError(f"no image has the id {min(lacking)}, which an annotation names")
            boxes, self.photos = list(filter(None, map(_corners, self.records))), []
            if boxes and max(map(max, boxes)) <= 1.5:
                raise ValueError("its boxes must be in pixels, and not in shares of the photo")
            paths = Finder().find([image["file_name"] for image in document["images"]], file)
            for image, path in zip(document["images"], paths, strict=True):
                records = of_photo[str(image["id"])]
                if not (records or boxes):
                    records = [{"image_id": image["id"]}]
                frame = Frame(path, [image.get("width"), image.get("height")])
                crowd = "it has only a crowd's region" * any(map(_corners, records))
                self.photos.append(Photo(path, self._marks(records, frame), crowd))

    def _marks(self, records: list[dict[str, Any]], frame: Frame) -> list[Mark]:
        marks, has_boxes = [], any(map(_corners, records))
        for record in records:
            number, corners = record.get("category_id"), _corners(record)
            if number is not None and int(number) not in self.names:
                raise ValueError(f"no category has the id {number}, which an annotation names")
            label = "" if number is None else self.names[int(number)]
            if corners and not int(record.get("iscrowd") or 0):
                marks.append(Mark(frame.box(*corners), label, record))
            elif not has_boxes and label.lower() not in EMPTY:
                marks.append(Mark(WHOLE, label, record))
        return marks

    def changed(self, changes: Sequence[tuple[Mark, Change]]) -> Mapping[Path, bytes]:
        number = Numbering(self.names, first=1)
        listed, removed = set(map(id, self.records)), set()
        ids = (each["id"] for each in self.records if isinstance(each.get("id"), int))
        free = max(ids, default=0) + 1
        for (_, _, record), (label, _) in changes:
            if label is None:
                removed.add(id(record))
                continue
            record["category_id"] = number(label)
            if id(record) not in listed:
                self.records.append({"id": free} | record)
                free += 1
        added = [{"id": n, "name": name} for n, name in number.names.items() if n not in self.names]
        document = self.document | {
            "annotations": [each for each in self.records if id(each) not in removed],
            "categories": [*self.document.get("categories", []), *added],
        }
        return {self.file: json_bytes(document)}


def _corners(record: dict[str, Any]) -> tuple[float, float, float, float] | None:
    if record.get("bbox"):
        left, top, width, height = numbers(record["bbox"], 4)
        return left, top, left + width, top + height
    outlines = record.get("segmentation")
    return around(numbers(chain(*outlines))) if outlines and isinstance(outlines, list) else None
