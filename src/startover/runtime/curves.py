"""A training's losses as TensorBoard's events, written while it runs."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

EVENTS = "events.out.tfevents"


class Curves:
    """`earlier` are the epochs before an interruption. They replace whatever the folder held."""

    def __init__(self, folder: Path, earlier: Iterable[Mapping[str, float]]) -> None:
        for old in folder.glob(f"{EVENTS}.*"):
            old.unlink()
        self.file = folder / f"{EVENTS}.{time.time_ns()}"
        self._append(Event(wall_time=time.time(), file_version="brain.Event:2"))
        for epoch in earlier:
            self.add(epoch)

    def add(self, epoch: Mapping[str, float]) -> None:
        terms = {name: value for name, value in epoch.items() if name not in ("epoch", "steps")}
        values = [Summary.Value(tag=name, simple_value=value) for name, value in terms.items()]
        step = int(epoch["epoch"])
        self._append(Event(wall_time=time.time(), step=step, summary=Summary(value=values)))

    def _append(self, event: Event) -> None:
        with suppress(OSError):  # on a full disk, the error that names the model must stand out
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with self.file.open("ab") as file:
                RecordWriter(file).write(event.SerializeToString())
