"""Hands a stage's command to the warm process of `startover run`: see startover/cli/warm.py."""

import marshal
import os
import socket
import sys

with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(os.environ["STARTOVER_WARM"])
    socket.send_fds(connection, [b"."], [1, 2])
    connection.sendall(marshal.dumps((sys.argv[1:], os.getcwd(), dict(os.environ))))
    connection.shutdown(socket.SHUT_WR)
    sys.exit(int(connection.recv(1) or 1))  # a stage that was killed answers nothing
