"""`startover review`."""

import logging
import os
import signal
import sys
import threading
import webbrowser
from pathlib import Path

from waitress import create_server

from startover.bank.shards import edited_views
from startover.curation.folder import RunFolder
from startover.errors import UserError
from startover.io.images import keeping
from startover.review import app
from startover.review.retraining import Retraining
from startover.review.session import Session
from startover.runs.paths import PIXELS

HOST, THREADS = "127.0.0.1", 8


def review(folder: Path, port: int, no_browser: bool) -> None:
    run = RunFolder(folder := folder.resolve())
    if "hide" in run.dataset()[1]:
        raise UserError(f"{folder} is a benchmark, whose labels stay hidden. Run without --hide.")
    session, retraining = Session(folder), Retraining(folder)
    try:
        server = create_server(
            app.create(session, retraining), host=HOST, port=port, threads=THREADS
        )
    except (OSError, ValueError, OverflowError) as error:
        raise UserError(f"Cannot listen on port {port} ({error}). Name another --port.") from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page asks for many pictures
    address = f"http://{HOST}:{getattr(server, 'effective_port', port)}/"
    print(f"Review at {address}\nEvery action is saved at once. Ctrl-C ends this.", flush=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # Without a display, Python would start a text browser in this terminal.
    if not no_browser and (
        sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    ):
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    with keeping(folder / PIXELS / edited_views(), run.settings().get("image_size", 0)):
        server.run()
    retraining.stop()
    session.close()
