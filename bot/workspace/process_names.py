"""Names for processes, by which a runner tells a dead runner's leftovers from a live one's work."""

import os
import re
from pathlib import Path


def this_process() -> str:
    """A name for this process. Its id alone is reused, and means nothing in another namespace."""
    try:
        return f"{_namespace()}.{os.getpid()}.{_start_time(os.getpid())}"
    except FileNotFoundError:  # not Linux
        return str(os.getpid())


def is_dead(name: str) -> bool:
    """Whether the named process has ended. False whenever that cannot be told from here."""
    parts = re.fullmatch(rf"{_namespace()}\.(\d{{1,8}})\.(\d+)", name)
    if parts is None:
        return False
    pid = int(parts[1])
    try:
        os.kill(pid, 0)  # /proc may hide the processes of other users
        return _start_time(pid) != parts[2]
    except ProcessLookupError:
        return True
    except OSError:
        return False


def _namespace() -> int:
    return Path("/proc/self/ns/pid").stat().st_ino


def _start_time(pid: int) -> str | None:
    """None for a process that has ended and is only waiting to be collected."""
    state, *fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    return None if state == "Z" else fields[18]
