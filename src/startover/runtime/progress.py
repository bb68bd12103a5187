"""Progress and messages: as lines in a log, and as events that the `startover` command shows."""

import json
import logging
import os
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_EVENTS = 10, 0.3
EVENTS = "STARTOVER_EVENTS"  # names the file to which they are appended
NEWS = logging.INFO + 1  # the level of a line that the command shows too

log = logging.getLogger("startover")
destination: dict[str, Any] = {}  # the arguments of `log_to`, for further processes of a step


class _Events(logging.Formatter):
    def __init__(self, step: str) -> None:
        super().__init__()
        self.step = step

    def format(self, record: logging.LogRecord) -> str:
        event = {"step": self.step, "level": record.levelno, "text": super().format(record)}
        return json.dumps(event | {"progress": getattr(record, "progress", None)})


def log_to(file: Path | None, step: str = "") -> None:
    """Log to the terminal, and under the name of the `step` also to its file."""
    destination.update(file=file, step=step)
    prefix = f"%(asctime)s {step.replace('%', '%%')}: " if step else ""
    log.handlers = [logging.StreamHandler()]
    log.handlers += [logging.FileHandler(file, encoding="utf-8")] if file else []
    for handler in log.handlers:
        handler.setFormatter(logging.Formatter(f"{prefix}%(message)s", "%H:%M:%S"))
        handler.setLevel(logging.INFO)
    if EVENTS in os.environ:
        log.addHandler(logging.FileHandler(os.environ[EVENTS], encoding="utf-8"))
        log.handlers[-1].setFormatter(_Events(step))
    log.setLevel(logging.DEBUG)
    log.propagate = False
    logging.raiseExceptions = False  # on a full disk, the error that names the file must stand out


class Progress:
    def __init__(self, total: int, unit: str, done: int = 0) -> None:
        self.total, self.unit, self.done, self.earlier = total, unit, done, done
        self.started = self.last_line = self.last_event = time.monotonic()

    def advance(self, count: int = 1, note: str = "") -> None:
        self.done += count
        now = time.monotonic()
        line = now - self.last_line >= SECONDS_BETWEEN_LINES or self.done == self.total
        if line or now - self.last_event >= SECONDS_BETWEEN_EVENTS:
            self.last_line, self.last_event = now if line else self.last_line, now
            left = (now - self.started) * (self.total - self.done) / (self.done - self.earlier)
            clock = timedelta(seconds=round(left))
            log.log(
                logging.INFO if line else logging.DEBUG,
                f"{self.done}/{self.total} {self.unit}, {clock} left{note}",
                extra={"progress": [self.done, self.total, self.unit]},
            )
