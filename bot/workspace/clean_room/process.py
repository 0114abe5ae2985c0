"""A command in a running box, which may leave children in the background."""

import re
import secrets
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from docker.errors import APIError

from bot.workspace.clean_room.box import Box
from bot.workspace.room import Output, Ran

_GRACE_SECONDS = 2
_POLL_SECONDS = 0.05
_MARK = b"\036"
_NOTE_BYTES = 40  # at most
# Docker cuts off the output when the program that it started exits, so `cat` stays for as long as
# a child can write. The command's status is noted in the output, where it follows its last words.
# The traps let all this outlast a command's `kill 0` or `pkill -f`.
_WRAPPER = r"""
    trap : INT TERM
    printf '\036%s group %d\n' "$1" $$
    { trap : INT TERM; /bin/sh -c "$2"; printf '\036%s status %d\n' "$1" $?; } < /dev/null 2>&1 |
        { trap '' INT TERM; PATH=/usr/bin:/bin; exec cat; }
"""


class BoxProcess:
    def __init__(
        self, box: Box, command: str, *, user: str, folder: str, env: Mapping[str, str]
    ) -> None:
        self._box, self._user = box, user
        token = secrets.token_hex(8)
        self._note = re.compile(rb"%s%s (group|status) (\d{1,8})\n" % (_MARK, token.encode()))
        self._output, self._held_back = Output(), b""
        self._group: int | None = None
        self._status: int | None = None
        self._has_begun, self._has_exited = threading.Event(), threading.Event()
        self._is_stopped = False
        argv = ["/bin/sh", "-c", _WRAPPER, "sh", token, command]
        self._run, self._reader = box.launch(argv, self._take, user=user, folder=folder, env=env)

    def wait(self, seconds: float) -> Ran:
        deadline = time.monotonic() + seconds
        while self._status is None:
            if not self._reader.is_alive() and not self._has_exited.is_set():
                self._status = self._box.status_of(self._run)  # it was killed, or never began
            left = deadline - time.monotonic()
            if left <= 0 or self._status is not None:
                break
            self._has_exited.wait(min(left, _POLL_SECONDS))
        return Ran(self._status, self._output.text())

    def stop(self) -> None:
        if self._is_stopped:
            return
        self._is_stopped = True
        while self._reader.is_alive() and not self._has_begun.wait(_POLL_SECONDS):
            pass
        if self._group is None:
            return
        with suppress(APIError):  # the box has stopped
            if self._reader.is_alive():
                self._signal("TERM")
                self._reader.join(_GRACE_SECONDS)
            self._signal("KILL")
            self.wait(_GRACE_SECONDS)

    def _signal(self, name: str) -> None:
        kill = ["/bin/sh", "-c", f"kill -{name} -{self._group}"]
        _, reader = self._box.launch(kill, Output().add, user=self._user, folder="/", env={})
        reader.join(_GRACE_SECONDS)

    def _take(self, chunk: bytes) -> None:
        text, self._held_back = self._held_back + chunk, b""
        notes = dict(self._note.findall(text))
        text = self._note.sub(b"", text)
        cut = text.rfind(_MARK, -_NOTE_BYTES)  # a note may come in two chunks
        if cut >= 0 and self._status is None and b"status" not in notes:
            text, self._held_back = text[:cut], text[cut:]
        self._output.add(text)
        if b"group" in notes and self._group is None:
            self._group = int(notes[b"group"])
            self._has_begun.set()
        if b"status" in notes:
            self._status = int(notes[b"status"])
            self._has_exited.set()
