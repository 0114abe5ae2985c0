"""The interface through which all repository code runs: `setup`, checks and agents."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from bot.core.model.environment import Environment
from bot.workspace.worktree import Worktree
lazy from bot.workspace.browser import Browser

KEPT_BYTES = 500_000  # of each end of a program's output
LINGER_SECONDS = 10  # for a program to exit after its last line

SHELL_HAS_ENDED = "The shell is closed, or its time is up."

LineTest = Callable[[str], bool]


@dataclass(frozen=True)
class Ran:
    status: int | None  # None: it had not ended when the time was up
    output: str  # standard output and error together; the middle of a long one is left out


class Output:
    """Both ends of a stream of any length."""

    def __init__(self, is_last_line: LineTest | None = None) -> None:
        self.awaited_until = math.inf  # on the monotonic clock
        self._is_last_line = is_last_line
        self._open_line = b""
        self._kept = bytearray()
        self._left_out = 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        excess = max(0, len(self._kept) - 2 * KEPT_BYTES)
        del self._kept[KEPT_BYTES : KEPT_BYTES + excess]
        self._left_out += excess
        if self._is_last_line:
            *lines, self._open_line = (self._open_line[-KEPT_BYTES:] + chunk).split(b"\n")
            if any(self._is_last_line(line.decode(errors="replace")) for line in lines):
                self.awaited_until = time.monotonic() + LINGER_SECONDS

    def text(self) -> str:
        gap = f"\n[… {self._left_out:,} bytes left out …]\n".encode() if self._left_out else b""
        return (self._kept[:KEPT_BYTES] + gap + self._kept[KEPT_BYTES:]).decode(errors="replace")


class Process(Protocol):
    def wait(self, seconds: float) -> Ran:
        """All its output so far, as soon as the command exits or `seconds` have passed.

        Nothing is stopped. What the command put in the background lives on, and its output shows
        in later calls.
        """

    def stop(self) -> None:
        """End it and what it put in the background, if any of that is left."""


class Shell(Protocol):
    """Commands whose processes live until they are stopped or the shell closes."""

    def start(self, command: str) -> Process:
        """Start `sh -c command` in the worktree. Raises FactoryError once the shell has ended."""

    def browser(self) -> Browser:
        """The shell's one browser, started on first use. Raises NotSetUp if there can be none."""


class Room(Protocol):
    """Its paths are the runner's. A program in the room finds them at `inside(path)`."""

    @property
    def worktree(self) -> Path: ...

    @property
    def shared_folder(self) -> Path:
        """A folder that both sides can write, for files that must not be committed.

        After each `run` it holds only plain files and folders, so it is safe to read.
        """

    @property
    def is_isolated(self) -> bool:
        """Whether programs run without root, and cannot harm the runner."""

    def inside(self, path: Path) -> str: ...

    def run(
        self,
        argv: Sequence[str],
        *,
        seconds: float,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        is_last_line: LineTest | None = None,
    ) -> Ran:
        """Run a program in the worktree, and end what it leaves running.

        Its time also ends soon after a line of its output that passes `is_last_line`.
        Raises NotSetUp if the program cannot be started.
        """

    def open_shell(self, seconds: float) -> AbstractContextManager[Shell]:
        """Its processes end when it closes, or soon after `seconds` even if the runner is killed.

        While it is open, do not use `run` or `save`, and touch neither the worktree nor the shared
        folder: repository code could swap a file for a link at any moment.
        """

    def save(self, folder: Path) -> None:
        """Keep in `folder` what programs have made outside the worktree, for a later room."""


class OpenRoom(Protocol):
    def __call__(
        self,
        worktree: Worktree,
        environment: Environment,
        programs: Sequence[Path] = (),
        saved: Path | None = None,
    ) -> AbstractContextManager[Room]:
        """`programs` are files and folders of the runner that the room may read and run.

        The room starts from `saved`, a folder that an earlier room's `save` has filled.
        """
