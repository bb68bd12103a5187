"""Progress lines that read well both in a terminal and in a log file."""

import logging
import time
from datetime import timedelta
from pathlib import Path

SECONDS_BETWEEN_LINES = 10

log = logging.getLogger("startover")


def log_to(out: Path) -> None:
    """Log to the terminal and to the step's log.txt, under the step's stage, seed and round."""
    places = (part for part in out.parts[-3:-1] if part.startswith(("seed-", "round-")))
    name = " ".join([out.name.partition("-")[0], *places]).replace("%", "%%")
    for handler in logging.StreamHandler(), logging.FileHandler(out / "log.txt", encoding="utf-8"):
        handler.setFormatter(logging.Formatter(f"%(asctime)s {name}: %(message)s", "%H:%M:%S"))
        log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.raiseExceptions = False  # on a full disk, the error that names the file must stand out


class Progress:
    def __init__(self, total: int, unit: str, done: int = 0) -> None:
        self.total, self.unit, self.done, self.earlier = total, unit, done, done
        self.started = self.shown = time.monotonic()

    def advance(self, count: int = 1, note: str = "") -> None:
        self.done += count
        now = time.monotonic()
        if now - self.shown >= SECONDS_BETWEEN_LINES or self.done == self.total:
            self.shown = now
            left = round(
                (now - self.started) * (self.total - self.done) / (self.done - self.earlier)
            )
            log.info(f"{self.done}/{self.total} {self.unit}, {timedelta(seconds=left)} left{note}")
