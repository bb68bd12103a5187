"""MegaDetector's batch output (lila.science/megadetector-output-format)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from startover.datasets.boxes.finding import Finder
from startover.datasets.boxes.photos import (
    Change,
    Mark,
    Numbering,
    Photo,
    in_shares,
    json_bytes,
    understanding,
)

# The least confidences, where the file recommends none.
DETECTED, DETECTED_BY_VERSION_4, CLASSIFIED = 0.2, 0.8, 0.75
SPECIES, DESCRIPTIONS = "classification_categories", "classification_category_descriptions"


class MegaDetector:
    """A box's label is its first classification if that is sure enough, and else its category."""

    def __init__(self, file: Path, document: dict[str, Any]) -> None:
        self.file, self.document = file, document
        with understanding(file, "MegaDetector's"):
            info = document.get("info") or {}
            usual = DETECTED_BY_VERSION_4 if "v4" in str(info.get("detector")) else DETECTED
            hints = (info.get("detector_metadata") or {}) | (info.get("classifier_metadata") or {})
            self.detected = float(hints.get("typical_detection_threshold", usual))
            self.classified = float(hints.get("typical_classification_threshold", CLASSIFIED))
            self.species = {int(n): str(name) for n, name in (document.get(SPECIES) or {}).items()}
            self.kinds = document["detection_categories"]
            paths = Finder().find([image["file"] for image in document["images"]], file)
            self.photos = list(map(self._photo, paths, document["images"]))

    def _photo(self, path: str, image: dict[str, Any]) -> Photo:
        if image.get("failure"):
            return Photo(path, [], f"MegaDetector says: {image['failure']}")
        if "frame_rate" in image:
            return Photo(path, [], "a video is no image")
        marks = []
        for record in image["detections"]:
            kind = self.kinds.get(str(record["category"]))
            if kind and float(record["conf"]) >= self.detected:
                box = in_shares(record["bbox"])
                number, chance = (record.get("classifications") or [(0, -1)])[0]
                label = self.species[int(number)] if float(chance) >= self.classified else kind
                label = label.rpartition(";")[2]  # SpeciesNet's taxonomy ends in the name
                marks.append(Mark(box, label, record))
        return Photo(path, marks)

    def changed(self, changes: Sequence[tuple[Mark, Change]]) -> Mapping[Path, bytes]:
        number, removed = Numbering(self.species), set()
        for (_, was, record), (label, confidence) in changes:
            if label is None:
                removed.add(id(record))
            elif label == self.kinds[str(record["category"])]:
                record.pop("classifications", None)
            elif label != was:
                record["classifications"] = [[str(number(label)), round(confidence, 3)]]
        for image in self.document["images"]:
            if image.get("detections"):
                image["detections"] = [d for d in image["detections"] if id(d) not in removed]
                if "max_detection_conf" in image:
                    left = (each["conf"] for each in image["detections"])
                    image["max_detection_conf"] = max(left, default=0.0)
        self.document[SPECIES] = names = {str(n): name for n, name in number.names.items()}
        if DESCRIPTIONS in self.document:
            self.document[DESCRIPTIONS] = names | self.document[DESCRIPTIONS]
        return {self.file: json_bytes(self.document)}
