"""Progress lines that read well both in a terminal and in a log file."""

import logging
import time
from datetime import timedelta

SECONDS_BETWEEN_LINES = 10

log = logging.getLogger("startover")


class Progress:
    def __init__(self, total: int, unit: str) -> None:
        self.total, self.unit, self.done = total, unit, 0
        self.started = self.shown = time.monotonic()

    def advance(self, count: int = 1, note: str = "") -> None:
        self.done += count
        now = time.monotonic()
        if now - self.shown >= SECONDS_BETWEEN_LINES or self.done == self.total:
            self.shown = now
            left = round((now - self.started) * (self.total - self.done) / self.done)
            log.info(f"{self.done}/{self.total} {self.unit}, {timedelta(seconds=left)} left{note}")
