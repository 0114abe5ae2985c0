"""A program on the runner, in a process group that does not outlive the runner."""

import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from bot.errors import NotSetUp
from bot.workspace.room import LineTest, Output, Ran

_GRACE_SECONDS = 2
_POLL_SECONDS = 0.05
_PIPE_BYTES = 1 << 20  # the most that a pipe can hold
# What `_end_group` does, once the input ends. It stops as soon as the group is gone.
_GUARD = f"""
read -r group || exit
read -r _
for name in INT TERM; do kill -s $name -- "-$group" || exit; sleep {_GRACE_SECONDS}; done
kill -s KILL -- "-$group"
"""


class HostProcess:
    def __init__(
        self,
        argv: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        stdin: str = "",
        is_last_line: LineTest | None = None,
    ) -> None:
        self._output = Output(is_last_line)
        self._reading, self._stopping = threading.Lock(), threading.Lock()
        with ExitStack() as cleanup:
            guard = cleanup.enter_context(_guard())
            self._process = _start(argv, folder, env, stdin)
            assert self._process.stdout is not None
            self._pipe = self._process.stdout
            cleanup.callback(self._end)
            guard.write(b"%d\n" % self._process.pid)
            os.set_blocking(self._pipe.fileno(), False)
            # Or a server that nobody waits for would block once the pipe is full.
            self._reader = threading.Thread(target=self._keep_reading, daemon=True)
            self._reader.start()
            self._cleanup = cleanup.pop_all()

    def wait(self, seconds: float) -> Ran:
        deadline = time.monotonic() + seconds
        while self._process.poll() is None:
            left = min(deadline, self._output.awaited_until) - time.monotonic()
            if left <= 0:
                break
            # The end of the output only hints at the program's end: children may hold it open.
            if self._reader.is_alive():
                self._reader.join(min(left, _POLL_SECONDS))
            else:
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(left)
        status = self._process.returncode  # before the read, so that its last words are not missed
        self._read()
        if status is not None and not _signal_group(self._process, 0):
            self.stop()  # now, as the number of an empty group may be given to a stranger
        return Ran(status, self._output.text())

    def stop(self) -> None:
        with self._stopping:
            self._cleanup.close()

    def _end(self) -> None:
        _end_group(self._process)
        self._process.wait()
        self._read()
        with self._reading:
            self._pipe.close()

    def _keep_reading(self) -> None:
        with suppress(OSError, ValueError), selectors.DefaultSelector() as selector:  # stopped
            selector.register(self._pipe, selectors.EVENT_READ)
            while self._read():
                selector.select(_POLL_SECONDS)

    def _read(self) -> bool:
        """Take what the pipe holds, and say whether more may come."""
        with self._reading:
            if self._pipe.closed:
                return False
            try:
                chunk = os.read(self._pipe.fileno(), _PIPE_BYTES)
            except BlockingIOError:
                return True
            self._output.add(chunk)
            return bool(chunk)


@contextmanager
def _guard() -> Iterator[IO[bytes]]:
    """A process that ends the group written to it if this one is killed before it can."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARD],
        bufsize=0,
        env={"PATH": os.environ.get("PATH", os.defpath)},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as guard:
        assert guard.stdin is not None
        try:
            yield guard.stdin
        finally:
            guard.kill()


def _start(
    argv: Sequence[str], folder: Path, env: Mapping[str, str], stdin: str
) -> subprocess.Popen[bytes]:
    # A file, not a pipe: a program that never reads its input must not block the runner.
    with tempfile.TemporaryFile() as source:
        source.write(stdin.encode(errors="replace"))
        source.seek(0)
        try:
            return subprocess.Popen(
                argv,
                cwd=folder,
                env=env,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise NotSetUp(
                f"Cannot start `{argv[0]}` ({error.strerror}). "
                "Check that it exists and is executable."
            ) from error


def _end_group(process: subprocess.Popen[bytes]) -> None:
    try:
        # Asked first: agent programs run their commands in other groups, which only they know.
        for number in (signal.SIGINT, signal.SIGTERM):  # Codex ends them only on the first
            _signal_group(process, number)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
    finally:
        _signal_group(process, signal.SIGKILL)


def _signal_group(process: subprocess.Popen[bytes], number: int) -> bool:
    """Whether the group is still there."""
    with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of zombies
        os.killpg(process.pid, number)
        return True
    return False
