"""Throwaway folders that repository code has written to, and so may hold anything."""

import os
import re
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bot.workspace import process_names

_MAX_PATH_LENGTH = 900  # in bytes; every system can still open what lies right inside


def get_scratch_root() -> str:
    """On Kubernetes runners, the Docker daemon can bind-mount from RUNNER_TEMP but not /tmp."""
    return os.environ.get("RUNNER_TEMP") or tempfile.gettempdir()


@contextmanager
def throwaway_folder(purpose: str, parent: str | None = None) -> Iterator[Path]:
    prefix = f"factory-{purpose}-{process_names.this_process()}-"
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent or get_scratch_root())).resolve()
    try:
        yield folder
    finally:
        remove(folder)


def remove_abandoned_folders() -> None:
    """Remove the throwaway folders of runners that were killed."""
    roots = {get_scratch_root(), tempfile.gettempdir()}
    for path in (path for root in roots for path in Path(root).glob("factory-*")):
        named = re.fullmatch(r"factory-\w+-([\d.]+)-\w+", path.name)
        with suppress(FileNotFoundError):  # another runner was faster
            if named and path.lstat().st_uid == os.getuid() and process_names.is_dead(named[1]):
                remove(path)


def remove(path: Path) -> None:
    """Whatever its modes and its depth, at both of which `shutil.rmtree` gives up."""
    with suppress(OSError, RecursionError):
        if stat.S_ISDIR(path.lstat().st_mode):  # `rmtree` would wait for ever on a pipe
            shutil.rmtree(path)  # mostly enough, and it starts no process
    if not os.path.lexists(path) or _ran("rm", "-rf", path) or path.is_symlink():
        return
    _ran("chmod", "-R", "u+rwX", path)
    _ran("rm", "-rf", path)


def _ran(*argv: str | Path) -> bool:
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def walk(folder: Path, skip: str = "") -> Iterator[tuple[Path, os.stat_result, bool]]:
    """Everything in `folder`, made readable, and whether it is a plain file or was entered.

    No symlink is followed. Neither a folder named `skip` nor one that lies too deep is entered.
    """
    _allow(folder, folder.lstat(), stat.S_IRWXU)
    pending = [folder]
    while pending:
        for path in list(pending.pop().iterdir()):
            found = path.lstat()
            is_folder, is_file = stat.S_ISDIR(found.st_mode), stat.S_ISREG(found.st_mode)
            if is_folder or is_file:
                _allow(path, found, stat.S_IRWXU if is_folder else stat.S_IRUSR)
            ordinary = path.name != skip and (
                is_file or (is_folder and len(bytes(path)) <= _MAX_PATH_LENGTH)
            )
            if is_folder and ordinary:
                pending.append(path)
            yield path, found, ordinary


def _allow(path: Path, found: os.stat_result, rights: int) -> None:
    if found.st_mode & rights != rights:
        path.chmod(stat.S_IMODE(found.st_mode) | rights)


def keep_only_plain_files(folder: Path) -> None:
    """After this, reading a path in `folder` neither blocks nor leads out of it."""
    if folder.is_symlink() or not folder.is_dir():
        remove(folder)
        folder.mkdir()
    for path, _, ordinary in walk(folder):
        if not ordinary:
            remove(path)
