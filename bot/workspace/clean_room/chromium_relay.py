"""Stands in for Chromium on the runner: `chromium_relay.py HOST CONTAINER USER ARGUMENT...`.

It starts the real one in the container, and joins Playwright's debugging pipe to it. So there is
no debugging port, which repository code on the same loopback could reach. It runs as a script.
"""

import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from docker import APIClient
from docker.utils.socket import STDOUT, frames_iter

_COMMANDS, _ANSWERS = 3, 4  # the descriptors of Chromium's debugging pipe
_START = f'exec chromium "$@" {_COMMANDS}<&0 {_ANSWERS}>&1 < /dev/null >&2'
_PROFILE = "--user-data-dir="


def _inside(argument: str) -> str:
    """Playwright names a folder of the runner's."""
    if argument.startswith(_PROFILE):
        return f"{_PROFILE}/tmp/{PurePath(argument).name}"
    return argument


def _send_commands(connection: socket.socket) -> None:
    with suppress(OSError):
        while chunk := os.read(_COMMANDS, 1 << 16):
            connection.sendall(chunk)
    connection.shutdown(socket.SHUT_WR)  # at which Chromium exits


def _relay(host: str, container: str, user: str, *arguments: str) -> None:
    api = APIClient(host)
    argv = ["/bin/sh", "-c", _START, "sh", *map(_inside, arguments)]
    run = api.exec_create(container, argv, stdin=True, user=user, environment={"HOME": "/tmp"})
    stream: Any = api.exec_start(run["Id"], socket=True)
    with socket.socket(fileno=os.dup(stream.fileno())) as connection:
        connection.setblocking(True)
        threading.Thread(target=_send_commands, args=(connection,), daemon=True).start()
        with os.fdopen(_ANSWERS, "wb") as answers:
            for kind, chunk in frames_iter(connection, tty=False):  # type: ignore[no-untyped-call]
                target = answers if kind == STDOUT else sys.stderr.buffer
                target.write(chunk)
                target.flush()


if __name__ == "__main__":
    _relay(*sys.argv[1:])
