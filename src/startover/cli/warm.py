"""A process that has imported the stages' libraries, and forks itself for each step of a run.

Importing torch and pandas takes longer than most steps do. The process ends, with its steps, as
soon as the command closes its standard input.
"""

import gc
import importlib
import marshal
import os
import select
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from startover.cli.tethered import end_children

WARM = "STARTOVER_WARM"  # names the socket, for workflow/stage.sh
PRELOADED = ("adapt", "bank", "collect", "count", "features", "manifest", "pack", "report")
LONGEST_SOCKET_PATH = 100


@contextmanager
def warm_process(log: IO[bytes], environment: dict[str, str]) -> Iterator[dict[str, str]]:
    """The variable that sends steps to it. Only Linux forks these libraries safely."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        path = os.path.join(folder, "socket")  # in a folder that only this user may enter
        if sys.platform != "linux" or len(os.fsencode(path)) > LONGEST_SOCKET_PATH:
            yield {}
            return
        listener.bind(path)
        listener.listen()
        with subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno()],
            env=environment,
        ):
            listener.close()
            yield {WARM: path}


def _serve(listener: socket.socket) -> None:
    gc.disable()  # importing torch makes a million objects and no garbage
    stages = importlib.import_module("startover.stages.__main__")
    for name in PRELOADED:
        if select.select([sys.stdin], [], [], 0)[0]:
            return
        importlib.import_module(f"startover.stages.{name}")
        stages.code_digest(name)
    gc.freeze()
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as connection:
            if not os.fork():
                try:
                    listener.close()
                    connection.sendall(b"%d" % stages.main(_take_over(connection, stages)))
                finally:
                    os._exit(0)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:  # the steps that have ended
                pass


def _take_over(connection: socket.socket, stages: object) -> list[str]:
    """Become the process that the client would have started. Returns its arguments."""
    import torch
    from threadpoolctl import threadpool_limits

    for number, descriptor in enumerate(socket.recv_fds(connection, 1, 2)[1], 1):
        os.dup2(descriptor, number)
    sys.argv[1:], folder, environment = marshal.loads(connection.makefile("rb").read())
    os.chdir(folder)
    os.environ.update(environment)
    threads = int(environment.get("OMP_NUM_THREADS", 1))
    threadpool_limits(threads)
    torch.set_num_threads(threads)
    setattr(stages, "STARTED", time.monotonic())  # noqa: B010
    return sys.argv[1:]


if __name__ == "__main__":
    try:
        _serve(socket.socket(fileno=int(sys.argv[1])))
    finally:
        end_children()
        with suppress(ChildProcessError):
            while os.wait():
                pass
    os._exit(0)
