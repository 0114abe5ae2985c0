"""Run a repository's `setup` commands and checks in a room."""

import hashlib
import logging
import stat
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from bot.core.model.checks import CheckRun
from bot.scan.logs import excerpt
from bot.workspace.room import Room

log = logging.getLogger(__name__)

SETUP_SECONDS = 20 * 60  # for all the commands together
CHECKS_SECONDS = 20 * 60
MAX_HASHED_BYTES = 100 << 20  # no larger file can be pushed
MAX_NAMED_FILES = 20

Watch = Callable[[CheckRun], None]  # told of each command as it ends, with its output if it passed


def log_run(run: CheckRun) -> None:
    if run.passed:
        log.info("Passed: %s", run.command)
    else:
        log.info("Failed: %s\n%s", run.command, run.log)


def run_setup(room: Room, commands: tuple[str, ...], watch: Watch = log_run) -> CheckRun | None:
    """The command that failed, if one did. Those after it are not run."""
    for run in _runs(room, commands, SETUP_SECONDS):
        watch(run)
        if not run.passed:
            return run
    return None


def run_checks(
    room: Room, commands: tuple[str, ...], patch: Collection[str] = (), watch: Watch = log_run
) -> tuple[CheckRun, ...]:
    """Every check, also after a failure, so that one attempt can fix them all.

    A check that rewrites one of the files in `patch` fails: it passed on other files than those
    that would be merged.
    """
    runs = []
    files = {path: it for path in patch if (it := _fingerprint(room.worktree / path))}
    for run in _runs(room, commands, CHECKS_SECONDS):
        before, files = files, {path: _fingerprint(room.worktree / path) for path in files}
        if rewritten := [path for path in files if files[path] != before[path]]:
            run = _as_failed(run, rewritten)
        watch(run)
        runs.append(CheckRun(command=run.command, passed=True) if run.passed else run)
    return tuple(runs)


def _runs(room: Room, commands: tuple[str, ...], seconds: float) -> Iterator[CheckRun]:
    deadline = time.monotonic() + seconds
    for command in commands:
        ran = room.run(["sh", "-c", command], seconds=deadline - time.monotonic())
        out_of_time = ran.status is None
        ending = f"stopped after {seconds / 60:g} minutes" if out_of_time else f"exit {ran.status}"
        output = excerpt(f"{ran.output.rstrip()}\n[{ending}]")
        yield CheckRun(command=command, passed=ran.status == 0, log=output)
        if out_of_time:
            return


def _fingerprint(path: Path) -> str:
    """The hash of a plain file. It is empty for anything else, which might block a read."""
    try:
        found = path.lstat()
        if not stat.S_ISREG(found.st_mode) or found.st_size > MAX_HASHED_BYTES:
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def _as_failed(run: CheckRun, rewritten: list[str]) -> CheckRun:
    names = ", ".join(rewritten[:MAX_NAMED_FILES])
    cause = (
        f"[This check rewrote {names}, so it has not passed on the files as they would be merged."
        " Run it and keep its changes. If a file is only its output, remove and ignore that file.]"
    )
    return CheckRun(command=run.command, passed=False, log=f"{run.log}\n{cause}")
