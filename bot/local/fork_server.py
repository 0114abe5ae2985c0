"""A process that has imported the factory, and forks a local run's workflow runs.

A new Python would spend longer on its imports than on all the rest of a small task. This module
imports little itself, so that a command can start that process before its own imports.
"""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bot.errors import FactoryError

# Without -P, a package called `bot` in the current folder would be run instead of this one.
_COMMAND = (sys.executable, "-P", "-m", "bot.cli.forks")
# A run gets its own variables after the fork. These count when Python starts, or imports.
_FOR_PYTHON = ("PATH", "HOME", "PYTHON", "LANG", "LC_", "LD_", "DYLD_", "SSL_CERT_", "TMPDIR", "TZ")


@dataclass(frozen=True)
class Fork:
    server: subprocess.Popen[bytes]
    pid: int

    def poll(self) -> int | None:
        try:
            status: int | None = _ask(self.server, {"poll": self.pid})
        except FactoryError:
            return 1  # it ends with its server
        return status


@cache
def fork_server() -> subprocess.Popen[bytes]:
    """It ends with this process."""
    return subprocess.Popen(
        _COMMAND,
        env={name: os.environ[name] for name in os.environ if name.startswith(_FOR_PYTHON)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def fork(arguments: list[str], env: dict[str, str], log: Path) -> Fork:
    """Run `factory` with these arguments, as the leader of a process group."""
    if fork_server().poll() is not None:
        fork_server.cache_clear()
    server = fork_server()
    return Fork(server, _ask(server, {"arguments": arguments, "env": env, "log": str(log)}))


def _ask(server: subprocess.Popen[bytes], question: dict[str, object]) -> Any:
    assert server.stdin
    assert server.stdout
    try:
        server.stdin.write(json.dumps(question).encode() + b"\n")
        server.stdin.flush()
        return json.loads(server.stdout.readline())
    except (OSError, ValueError) as error:
        raise FactoryError("The process that starts the workflow runs has ended.") from error
