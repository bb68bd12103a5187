"""Running the workflow from the page."""

import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from startover.curation.folder import RunFolder
from startover.errors import UserError


class Retraining:
    def __init__(self, folder: Path) -> None:
        self.folder, self.lock = folder, threading.Lock()
        self.process: subprocess.Popen[str] | None = None
        self.status: dict[str, Any] = {"running": False, "failed": False, "text": ""}

    def start(self, classes: int | str | None) -> None:
        with self.lock:
            if self.status["running"]:
                raise UserError("The model is being trained already.")
            source = RunFolder(self.folder).dataset()[1]["path"]
            words = [
                "run",
                source,
                "--out",
                self.folder,
                *["--classes", str(classes)] * bool(classes),
            ]
            self.process = subprocess.Popen(
                [sys.executable, "-uP", "-m", "startover", *words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
            self.status = {"running": True, "failed": False, "text": "Starting"}
        threading.Thread(target=self._follow, args=[self.process], daemon=True).start()

    def stop(self) -> None:
        if self.process:
            self.process.terminate()

    def _follow(self, process: Any) -> None:
        lines = []
        for line in filter(None, map(str.strip, process.stdout)):
            lines.append(line)
            self.status = self.status | {"text": line[0].upper() + line[1:]}
        failed = process.wait() != 0
        cause = next((line for line in lines if line.startswith("Error")), "The run was stopped.")
        changes = (
            line.partition(" The column")[0] for line in lines if line.startswith("The run moved")
        )
        text = cause if failed else next(changes, "Nothing has changed since the last run.")
        self.status = {"running": False, "failed": failed, "text": text}
