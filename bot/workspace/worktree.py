"""A commit's files in a throwaway folder.

The folder has a `.git` for the agent to use or ruin. Once it is handed over the runner runs no git
on that again: it reads the files with its own repository and an index that lies elsewhere.
"""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from bot.errors import FactoryError
from bot.git import GitDir
from bot.workspace.checkout import Checkout
from bot.workspace.clone import Clone
from bot.workspace.fingerprints import Files, Fingerprint, is_same
from bot.workspace.folders import walk
from bot.workspace.registry_access import RegistryAccess
from bot.workspace.staging import Entries, entries_of
from bot.workspace.submodules import Submodule
from bot.workspace.tree import Tree

GIT_SECONDS = 10 * 60  # some ignore patterns take git for ever to match
_RULE_FILES = (".gitignore", ".gitattributes")
_MAX_RULE_FILE_BYTES = 10 << 20  # git reads one whole


class Worktree:
    def __init__(self, git_dir: GitDir, folder: Path, commit: str) -> None:
        self.path = folder / "repository"
        # What its `.git` borrows. A room that moves the worktree must keep this next to it.
        self.objects = folder / "objects"
        self.checked_out = Tree(git_dir, commit)
        self.files: Mapping[str, Fingerprint] = {}  # as checked out, those of submodules too
        self.missing_submodules: tuple[str, ...] = ()  # their paths, which are empty folders
        self._git_dir = git_dir
        self._folder = folder

    def check_out(self, branch: str, submodules: Sequence[Submodule] = ()) -> None:
        (self._folder / "aside").mkdir()
        self.objects.symlink_to(self._git_dir.path / "objects")
        checkout = Checkout(self.path, self.objects)
        checkout.write(self._git_dir, self.checked_out.treeish, branch, submodules)
        shutil.copy2(self.path / ".git/index", self._folder / "index")
        self.files = Files(self.path).fingerprints(checkout.files)
        self.missing_submodules = tuple(checkout.missing)

    @cached_property
    def entries(self) -> Entries:
        """The entries of the commit that was checked out."""
        return entries_of(self._git_dir, self.checked_out.treeish)

    def rewritten(self, paths: Iterable[str]) -> list[str]:
        """Those of `paths` that differ in bytes or mode from how they were checked out."""
        now = Files(self.path)
        return [it for it in paths if not is_same(now.fingerprint(it), self.files.get(it))]

    @contextmanager
    def without_traps(self) -> Iterator[None]:
        """Move aside what git must not open: a pipe blocks it, and a `.git` can point anywhere.

        So a nested repository, as project generators make them, counts as a plain folder.
        """
        if self.path.is_symlink() or not self.path.is_dir():
            raise FactoryError("The worktree was removed or replaced while it was in use.")
        traps = [
            path
            for path, found, ordinary in walk(self.path, skip=".git")
            if path.name == ".git"
            or not (ordinary or stat.S_ISLNK(found.st_mode))
            or (path.name in _RULE_FILES and found.st_size > _MAX_RULE_FILE_BYTES)
        ]
        with ExitStack() as put_back:
            for number, trap in enumerate(traps):
                put_back.callback(trap.rename(self._folder / "aside" / str(number)).rename, trap)
            yield

    def git(
        self,
        *args: str,
        stdin: Iterable[str] = (),
        index: str | None = "index",
        on_files: bool = True,
    ) -> list[str]:
        """Run the runner's git; if it is `on_files`, then only `without_traps`.

        Input and output are NUL-ended fields, so any name gets through. The index is that of the
        checkout, unless it is another by name, or None for an empty one.
        """
        files = {"GIT_WORK_TREE": str(self.path)} if on_files else {}
        ended = self._git_dir.run(
            *args,
            stdin=b"".join(os.fsencode(field) + b"\0" for field in stdin),
            env={**files, "GIT_INDEX_FILE": str(self._folder / (index or "no-index"))},
            cwd=self.path if on_files else None,
            seconds=GIT_SECONDS,
        )
        return os.fsdecode(ended.stdout).removesuffix("\0").split("\0") if ended.stdout else []


def check_out(
    clone: Clone, commit: str, branch: str, folder: Path, access: RegistryAccess | None = None
) -> Worktree:
    """`folder` is an empty one, which the caller removes."""
    worktree = Worktree(clone.git_dir, folder, commit)
    worktree.check_out(branch, clone.submodules.of(commit, access))
    if clone.public_url:  # some linters and build tools read the project's address from it
        GitDir(worktree.path / ".git").run("remote", "add", "origin", clone.public_url)
    return worktree
