"""What `setup` made on a base commit, kept by a runner so that its later rooms start from it."""

import logging
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bot.errors import FactoryError
from bot.frozen import digest
from bot.stacks.dependency_files import is_dependency_file
from bot.workspace import leftovers
from bot.workspace.clone import Clone
from bot.workspace.folders import remove
from bot.workspace.room import Room
from bot.workspace.rooms import discard_saved_room
from bot.workspace.submodules import GITLINK

log = logging.getLogger(__name__)

MAX_SCRIPTS = 20
_RECIPES = {"make": "Makefile", "just": "justfile", "rake": "Rakefile", "task": "Taskfile.yml"}
# They name a program or a group of dependencies far more often than the folder of that name.
_SHELL_WORDS = {"test", "tests", "testing", "docs", "dev", "lint", "build", "install", "python"}


def warm_start_key(clone: Clone, commit: str, environment: str, setup: Sequence[str]) -> str:
    """A key that is the same for two commits on which `setup` installs the same things."""
    rows = clone.git_dir.run("ls-tree", "-rz", commit).text.split("\0")[:-1]
    entries = {row.partition("\t")[2]: row for row in rows}
    inputs = set(filter(is_dependency_file, entries)) | _named_in(" ".join(setup), entries)
    for script in sorted(path for path in inputs if path.endswith(".sh"))[:MAX_SCRIPTS]:
        text = clone.git_dir.run("cat-file", "blob", f"{commit}:{script}", check=False).text
        inputs |= _named_in(text, entries)
    submodules = (row for row in rows if row.startswith(GITLINK))
    return digest(environment, *(entries[path] for path in sorted(inputs)), *submodules)


def _named_in(commands: str, paths: Collection[str]) -> set[str]:
    """The files that shell commands name, or whose folder they name.

    A folder with a manifest is a project, as in `cd web && npm ci`, and counts by that manifest.
    """
    words = {posixpath.normpath(word) for word in re.findall(r"[\w.@+/-]+", commands)}
    words |= {file for program, file in _RECIPES.items() if program in words}
    projects = {posixpath.dirname(path) for path in paths if is_dependency_file(path)}
    folders = tuple(f"{word}/" for word in words - projects - _SHELL_WORDS)
    return {path for path in paths if path in words or path.startswith(folders)}


@dataclass(frozen=True)
class _Saved:
    key: str
    checked_out: frozenset[str]  # the paths of the commit on which `setup` ran
    made: tuple[str, ...]  # the paths that it added to the worktree


class WarmStart:
    """It holds one set-up at a time: the latest."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._saved: _Saved | None = None
        self._files = self._folder / "saved-files"
        self.saved_room = self._folder / "saved-room"

    @contextmanager
    def work_folder(self) -> Iterator[Path]:
        """An empty folder at the same path each time, since what is installed records its path."""
        folder = self._folder / "work"
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            remove(folder)

    def has(self, key: str) -> bool:
        return self._saved is not None and self._saved.key == key

    def save(self, key: str, room: Room, checked_out: frozenset[str]) -> None:
        """Call this right after `setup`, before any agent or check has run in the room."""
        self.discard()
        made = leftovers.added_to(room.worktree, checked_out)
        try:
            self.saved_room.mkdir()
            room.save(self.saved_room)
            leftovers.copy(made, room.worktree, self._files)
        except FactoryError as error:  # such as a full disk; it only costs time later
            log.warning("What setup made could not be kept: %s", error)
            self.discard()
        else:
            self._saved = _Saved(key, checked_out, made)

    def restore_files(self, worktree: Path, checked_out: Collection[str], *, rebuild: bool) -> None:
        """The copies keep their times, so build tools see that the checkout is newer.

        With `rebuild`, only installed dependencies are restored.
        """
        assert self._saved
        made = self._saved.made
        # No build tool notices a deleted source, and its output would stand in for it.
        if rebuild or not self._saved.checked_out.issubset(checked_out):
            folders = leftovers.DEPENDENCY_FOLDERS
            made = tuple(path for path in made if PurePosixPath(path).name in folders)
        leftovers.copy(made, self._files, worktree)

    def discard(self) -> None:
        self._saved = None
        discard_saved_room(self.saved_room)
        remove(self._files)
