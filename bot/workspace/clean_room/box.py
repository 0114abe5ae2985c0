"""A container that runs for one command or one shell at a time, and is stopped in between.

Its files last from one command to the next. Its processes do not: stopping it has the kernel end
them all, which nothing inside can dodge.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from docker.errors import APIError
from docker.types import Mount

from bot.errors import NotSetUp
from bot.workspace.clean_room.docker import Docker, lent
from bot.workspace.room import LineTest, Output, Ran

GRACE_SECONDS = 30  # past a command's limit, the container stops even if the runner is dead
CONTROL = "/room/control"  # where a box can read its `control` folder
_POLL_SECONDS = 0.2
# The first process. It collects orphans, and a command cannot touch it, as its user is another.
_KEEPER = f'PATH=/usr/bin:/bin; read seconds < {CONTROL}/seconds; sleep "$seconds" & wait'
_KEEPER_USER = "65533:65533"
_NO_PROGRAM = "factory: no such program\n"
_LAUNCHER = f"""
    program=$(command -v -- "$1") && case $program in */*) [ -x "$program" ];; esac ||
        {{ printf '{_NO_PROGRAM}'; exit 127; }}
    exec "$@" < {CONTROL}/stdin 2>&1
"""


@dataclass(frozen=True)
class Box:
    docker: Docker
    container: str
    control: Path

    @classmethod
    def create(
        cls,
        docker: Docker,
        image: str,
        control: Path,
        network: str,
        mounts: Sequence[Mount] = (),
        capabilities: Sequence[str] = (),
    ) -> Self:
        control.mkdir(exist_ok=True)
        control.chmod(0o755)
        container = docker.create(
            image,
            network=network,
            mounts=[*mounts, lent(control, CONTROL)],
            capabilities=capabilities,
            entrypoint=["/bin/sh", "-c", _KEEPER],
            # Docker lets a command have capabilities only if the first process is root's.
            user="0:0" if capabilities else _KEEPER_USER,
            working_dir="/",
        )
        return cls(docker, container, control)

    def run(
        self,
        argv: Sequence[str],
        *,
        user: str,
        folder: str,
        seconds: float,
        env: Mapping[str, str],
        stdin: str = "",
        is_last_line: LineTest | None = None,
    ) -> Ran:
        output = Output(is_last_line)
        self._tell("stdin", stdin)
        with self.running(seconds):
            command = ["/bin/sh", "-c", _LAUNCHER, "sh", *argv]
            run, reader = self.launch(command, output.add, user=user, folder=folder, env=env)
            status = self._follow(run, reader, output, time.monotonic() + seconds)
        reader.join(GRACE_SECONDS)
        ran = Ran(status, output.text())
        if ran == Ran(127, _NO_PROGRAM):
            raise NotSetUp(
                f"Cannot start `{argv[0]}` in the clean room. "
                "Choose an `image` that has it, or install it with `packages` or `setup`."
            )
        return ran

    @contextmanager
    def running(self, seconds: float) -> Iterator[None]:
        self._tell("seconds", f"{math.ceil(max(0, seconds)) + GRACE_SECONDS}\n")
        try:
            self.docker.api.start(self.container)
            yield
        finally:
            self._stop()

    def launch(
        self,
        argv: Sequence[str],
        take: Callable[[bytes], None],
        *,
        user: str,
        folder: str,
        env: Mapping[str, str],
    ) -> tuple[str, threading.Thread]:
        """Start a program in the running box. Gives its id, and the thread that feeds `take`."""
        api = self.docker.api
        run = api.exec_create(
            self.container, list(argv), user=user, workdir=folder, environment=dict(env)
        )["Id"]
        chunks = api.exec_start(run, stream=True)
        reader = threading.Thread(target=_read, args=(chunks, take), daemon=True)
        reader.start()
        return run, reader

    def status_of(self, run: str) -> int | None:
        state = self.docker.api.exec_inspect(run)
        return None if state["Running"] or state["ExitCode"] is None else int(state["ExitCode"])

    def _tell(self, name: str, text: str) -> None:
        (self.control / name).write_bytes(text.encode(errors="replace"))
        (self.control / name).chmod(0o644)

    def _follow(
        self, run: str, reader: threading.Thread, output: Output, deadline: float
    ) -> int | None:
        """The end of the output only hints at the program's end: children may hold it open."""
        while time.monotonic() < min(deadline, output.awaited_until):
            if reader.is_alive():
                reader.join(_POLL_SECONDS)
            else:
                time.sleep(_POLL_SECONDS / 10)
            if (status := self.status_of(run)) is not None:
                return status
        return None

    def _stop(self) -> None:
        with suppress(APIError):  # it is not running
            self.docker.api.kill(self.container)
        self.docker.api.wait(self.container, timeout=2 * GRACE_SECONDS)


def _read(chunks: Iterable[bytes], take: Callable[[bytes], None]) -> None:
    with suppress(OSError):
        for chunk in chunks:
            take(chunk)
