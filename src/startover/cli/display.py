"""Showing progress: as a bar on a terminal, and as a line now and then anywhere else."""

import logging
import threading
from typing import Any, TextIO

from tqdm import tqdm

from startover.runtime.progress import NEWS

# Its own lock is a semaphore, of which Python warns when the command ends by `os._exit`.
tqdm.set_lock(threading.RLock())
ACTIVITIES = {
    "backbone": "fetching the pretrained model",
    "bank": "looking at the images",
    "count": "counting the classes",
    "adapt": "training, round {}",
    "baseline": "training",
    "round": "selecting, round {}",
    "retrain": "starting over with the selection",
}


class Display(logging.Handler):
    """Takes the events of the workflow's steps and, as a handler, this process's own messages."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self.stream = stream
        self.bar: Any = None

    def emit(self, record: logging.LogRecord) -> None:
        event = {"step": "", "level": record.levelno, "text": record.getMessage()}
        self.show(event | {"progress": getattr(record, "progress", None)})

    def show(self, event: dict[str, Any]) -> None:
        step, own = event["step"], not event["step"]
        activity = ACTIVITIES.get(step.partition(" ")[0], "").format(step.rpartition("-")[2])
        if not (activity or own):
            return
        if event["progress"] and self.stream.isatty():
            self._advance(activity, *event["progress"])
        elif event["level"] >= (logging.INFO if event["progress"] else NEWS):
            tqdm.write(f"  {activity}: {event['text']}" if activity else event["text"], self.stream)
            self.stream.flush()

    def _advance(self, activity: str, done: int, total: int, unit: str) -> None:
        if self.bar is None or (self.bar.desc, self.bar.total) != (activity, total):
            self.__exit__()
            self.bar = tqdm(desc=activity, total=total, unit=f" {unit}", initial=done, leave=False)
        self.bar.update(done - self.bar.n)
        if done == total:
            self.__exit__()

    def __enter__(self) -> "Display":
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar is not None:
            self.bar.close()
        self.bar = None
