"""Snakemake, which ends with all its jobs as soon as the command that started it has ended.

The command holds this process's standard input open, and the system closes it however it ends.
"""

import gc
import os
import runpy
import sys
import threading
from contextlib import suppress

import psutil


def end_children() -> None:
    for job in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            job.kill()


def _end_with_the_command() -> None:
    os.read(0, 1)
    end_children()
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_command, daemon=True).start()
    gc.set_threshold(100_000)  # importing makes many objects and no garbage
    try:
        runpy.run_module("snakemake", run_name="__main__")
    except SystemExit as end:  # taking the interpreter apart would cost half a second
        sys.stdout.flush()
        os._exit(int(bool(end.code)))
