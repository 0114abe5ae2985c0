"""A worktree as `setup` left it, against which the agent's work is told from all else."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from bot.core.model.checks import Leftovers
from bot.stacks.dependency_files import is_lock_file
from bot.workspace.fingerprints import Files, Fingerprint
from bot.workspace.folders import remove
from bot.workspace.staging import Entries, read_index
from bot.workspace.worktree import Worktree

# Never the agent's work, even where the repository has no .gitignore yet. Tracked files are exempt.
DEFAULT_IGNORES = (
    "__pycache__/",
    "*.py[co]",
    "*.egg-info/",
    ".coverage",
    ".hypothesis/",
    ".mypy_cache/",
    ".nox/",
    ".pytest_cache/",
    ".ruff_cache/",
    ".tox/",
    ".venv",
    "node_modules",
    ".eslintcache",
    ".nyc_output/",
    ".gradle/",
    ".DS_Store",
)
EXCLUDE_FILE = ".git/info/exclude"
GITIGNORE_RULES = "--exclude-per-directory=.gitignore"
_RULES = (GITIGNORE_RULES, *(f"--exclude={pattern}" for pattern in DEFAULT_IGNORES))
# Mark a virtual environment or a build cache (Cargo's `target`), whatever the folder is called.
_TOOL_FOLDER_SIGNS = ("pyvenv.cfg", "CACHEDIR.TAG")


@dataclass(frozen=True)
class Baseline:
    worktree: Worktree
    files: Mapping[str, Fingerprint]  # all that are tracked or not ignored
    index: Entries  # the room's
    by_products: frozenset[str]  # what `setup` and the checks make; a folder ends in /
    output_folders: tuple[str, ...]  # those among them that an agent might take for the project's
    rewrites: Mapping[str, str]  # the blob that the checks turn a tracked file into

    @classmethod
    def take(cls, worktree: Worktree, leftovers: Leftovers) -> Self:
        """Call it right after `setup`."""
        with worktree.without_traps():
            _restore_lock_files(worktree)
            files = Files(worktree.path).fingerprints({*worktree.files, *unignored(worktree)})
            untracked = worktree.git(
                "ls-files", "-z", "--others", "--directory", "--no-empty-directory"
            )
            ignored = _ignored(worktree)
            folders = _folders_of_setup(worktree) if untracked else []
        _exclude(worktree, (*untracked, *leftovers.made))
        index = read_index(Files(worktree.path)) or worktree.entries
        by_products = frozenset({*ignored, *folders, *leftovers.made})
        folders += (path for path in leftovers.made if path.endswith("/"))
        return cls(worktree, files, index, by_products, tuple(folders), leftovers.rewritten)


def unignored(worktree: Worktree) -> set[str]:
    """Every file that no rule ignores, tracked or not, and inside submodules too."""
    paths = worktree.git("ls-files", "-z", "--others", *_RULES, index=None)
    parts = (path.rpartition("/") for path in paths if path not in worktree.files)
    tools = tuple(f"{folder}/" for folder, _, name in parts if name in _TOOL_FOLDER_SIGNS)
    return {path for path in paths if not path.startswith(tools)}


def folders_above(path: str) -> list[str]:
    """`a/` and `a/b/` for `a/b/c`."""
    return [path[: slash.end()] for slash in re.finditer("/(?=.)", path, re.DOTALL)]


def _folders_of_setup(worktree: Worktree) -> list[str]:
    """The folders that `setup` made and filled, and that nothing ignores."""
    options = ("-z", "--others", "--directory", "--no-empty-directory", *_RULES)
    return [path for path in worktree.git("ls-files", *options) if path.endswith("/")]


def _ignored(worktree: Worktree) -> set[str]:
    paths = set(worktree.git("ls-files", "-z", "--others", "--ignored", "--directory", *_RULES))
    # Git also lists a folder that merely holds nothing else, along with what it holds.
    return paths - {folder for path in paths for folder in folders_above(path)}


def _restore_lock_files(worktree: Worktree) -> None:
    """The agent must see a stale lock file as it is committed, or it would find nothing to mend."""
    locks = filter(is_lock_file, worktree.entries)
    if rewritten := list(filter(Files(worktree.path).file, worktree.rewritten(locks))):
        worktree.git("checkout-index", "--force", "-z", "--stdin", stdin=rewritten)
        _hand_over(worktree, rewritten)


def _exclude(worktree: Worktree, paths: Iterable[str]) -> None:
    """Hide them from `git add -A` in the room, so that only `git add -f` stages them."""
    if not Files(worktree.path).is_folder(".git/info"):
        return
    literal = ("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") for path in paths)
    file = worktree.path / EXCLUDE_FILE
    if os.path.lexists(file):
        remove(file)  # it may be a symlink
    file.write_bytes(os.fsencode("".join(f"{line}\n" for line in (*DEFAULT_IGNORES, *literal))))
    _hand_over(worktree, [EXCLUDE_FILE])


def _hand_over(worktree: Worktree, paths: Iterable[str]) -> None:
    """A runner that is root has given the worktree to the room's user."""
    owner = worktree.path.stat()
    if owner.st_uid != os.getuid():
        for path in paths:
            os.lchown(worktree.path / path, owner.st_uid, owner.st_gid)
