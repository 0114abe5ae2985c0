"""The files that commands add to a worktree: finding them, and copying them elsewhere."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from bot.core.model.checks import Leftovers
from bot.errors import FactoryError
from bot.workspace.fingerprints import Files
from bot.workspace.worktree import Worktree

# They hold what a package manager installed, and nothing that is built from the project's code.
DEPENDENCY_FOLDERS = ("node_modules", ".venv", "venv", "vendor", ".yarn", ".pnpm-store", ".bundle")
MAX_LEFTOVERS = 200
_NEVER_LISTED = (".git", "__pycache__")


def watch_for_leftovers(worktree: Worktree) -> Callable[[], Leftovers]:
    """Call it before the checks, and what it gives after them."""
    before, by_setup = paths_in(worktree.path), set(worktree.rewritten(worktree.files))

    def find() -> Leftovers:
        files, rewritten = Files(worktree.path), {}
        for path in _storable(worktree.rewritten(worktree.files.keys() - by_setup)):
            if now := files.fingerprint(path):
                rewritten[path] = now.content[1]
        return Leftovers(made=_storable(added_to(worktree.path, before)), rewritten=rewritten)

    return find


def _storable(paths: Iterable[str]) -> tuple[str, ...]:
    """The ledger takes neither a name that is not UTF-8, nor any number of them."""
    return tuple(sorted(path for path in paths if path.isprintable()))[:MAX_LEFTOVERS]


def paths_in(root: Path) -> frozenset[str]:
    """Every path under `root`, except inside dependency folders. A folder ends in "/"."""
    return frozenset(_paths(root, within=None))


def added_to(root: Path, before: Collection[str]) -> tuple[str, ...]:
    """The paths that `before` lacks. Of a new folder, only the folder is given."""
    return tuple(sorted(path for path in _paths(root, within=before) if path not in before))


def _paths(root: Path, within: Collection[str] | None) -> Iterator[str]:
    folders = [""]
    while folders:
        folder = folders.pop()
        with suppress(OSError), os.scandir(root / folder) as entries:  # unreadable, or too deep
            for entry in entries:
                if entry.name in _NEVER_LISTED:
                    continue
                if not entry.is_dir(follow_symlinks=False):
                    yield folder + entry.name
                    continue
                path = f"{folder}{entry.name}/"
                yield path
                if entry.name not in DEPENDENCY_FOLDERS and (within is None or path in within):
                    folders.append(path)


def copy(paths: Iterable[str], source: Path, target: Path) -> None:
    """Copy with times and links as they are, but never over or through what `target` has."""
    by_folder = defaultdict(list)
    for path in map(PurePosixPath, paths):
        if _is_free(target, path):
            by_folder[target / path.parent].append(source / path)
    for folder, sources in by_folder.items():
        folder.mkdir(parents=True, exist_ok=True)
        # Several times as fast as `shutil.copytree` on a `node_modules`, and it keeps hard links.
        copied = subprocess.run(["cp", "-a", *sources, folder], capture_output=True, text=True)
        if copied.returncode != 0:
            raise FactoryError(copied.stderr.partition("\n")[0])


def _is_free(root: Path, path: PurePosixPath) -> bool:
    parents = (root / parent for parent in path.parents)
    blocked = any(parent.is_symlink() or parent.is_file() for parent in parents)
    return not blocked and not os.path.lexists(root / path)
