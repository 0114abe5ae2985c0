"""The user's repository. The factory adds one branch and its own folder, and changes no more."""

import os
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

import git

from bot.config import CONFIG_PATH, Config, parse_config
from bot.errors import BadInput
from bot.git import GitDir, Remote
from bot.workspace.clone import Clone, LocalRun
from bot.workspace.submodule_urls import absolute
from bot.workspace.submodules import Source, WorkingCopy

# The repository's own config applies to commands that run in it, and may name hooks.
_NO_HOOKS = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.hooksPath",
    "GIT_CONFIG_VALUE_0": os.devnull,
}


@dataclass(frozen=True)
class Project:
    root: Path
    git_dir: GitDir  # the one that all its worktrees share
    head: str | None  # None: there is no commit yet
    own_git_dir: GitDir  # a linked worktree keeps its HEAD and its submodules apart

    @classmethod
    def at(cls, folder: Path) -> Self:
        if not folder.is_dir():
            raise BadInput(f"{folder} is not a folder. Name a git repository with -p.")
        try:
            repo = git.Repo(folder.resolve(), search_parent_directories=True, expand_vars=False)
        except git.InvalidGitRepositoryError as error:
            raise BadInput(
                f"{folder.resolve()} is not a git repository. "
                "Name one with -p, or run `git init` there."
            ) from error
        root = Path(repo.working_tree_dir or repo.git_dir)
        own = GitDir(Path(repo.git_dir))
        return cls(root, GitDir(Path(repo.common_dir).resolve()), tip_of(own, "HEAD"), own)

    def clone_into(self, folder: Path) -> Clone:
        """A clone in `folder` that has HEAD and the tags, and finds the submodules here."""
        if self.head is None:
            raise BadInput(f"{self.root} has no commit yet. Commit your files first.")
        local = LocalRun(self.git_dir, self.head, self.source())
        return Clone(folder / "clone.git", Remote(str(self.git_dir.path)), local)

    def source(self) -> Source:
        """Where its submodules are: in this clone, or else at URLs relative to its remote."""
        urls = self.git_dir.run("config", "--get-regexp", r"^remote\..*\.url$", check=False)
        remotes = dict(line.partition(" ")[::2] for line in urls.text.splitlines())
        url = remotes.get("remote.origin.url") or next(iter(remotes.values()), str(self.root))
        working_copy = WorkingCopy(self.root, (self.own_git_dir.path, self.git_dir.path))
        return Source(absolute(url, str(self.root)), working_copy)

    def config(self) -> Config:
        return parse_config(self.committed_config())

    def working_config(self) -> bytes:
        path = self.root / CONFIG_PATH
        return path.read_bytes() if path.is_file() else b""

    def has_uncommitted_config(self) -> bool:
        return self.working_config().splitlines() != self.committed_config().splitlines()

    def committed_config(self) -> bytes:
        if self.head is None and (self.root / CONFIG_PATH).is_file():
            return (self.root / CONFIG_PATH).read_bytes()
        blob = self.git_dir.run("cat-file", "blob", f"{self.head}:{CONFIG_PATH}", check=False)
        return blob.stdout

    def receive(self, source: GitDir, commit: str, name: str) -> str:
        """Put `commit` on the branch `name`, and return the branch that holds it.

        A branch that the user has committed on or checked out is theirs, and the next of
        `name-2`, `name-3`, ... is taken instead.
        """
        _fetch(self.git_dir, source, commit)
        branches = (name if number == 1 else f"{name}-{number}" for number in count(1))
        return next(branch for branch in branches if self._advance(branch, commit))

    def _advance(self, branch: str, commit: str) -> bool:
        ref = f"refs/heads/{branch}"
        tip = tip_of(self.git_dir, ref)
        if tip and contains(self.git_dir, tip, commit):
            return True
        worktrees = self.git_dir.run("worktree", "list", "--porcelain").text.splitlines()
        if f"branch {ref}" in worktrees or (tip and not contains(self.git_dir, commit, tip)):
            return False
        self.git_dir.run("update-ref", "-m", "factory run", ref, commit, tip or "", env=_NO_HOOKS)
        return True


def _fetch(target: GitDir, source: GitDir, commit: str) -> None:
    """Copy `commit` and its history, and write no ref."""
    quietly = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")
    target.run("fetch", "--update-shallow", *quietly, str(source.path), commit, env=_NO_HOOKS)


def contains(git_dir: GitDir, tip: str, commit: str) -> bool:
    return git_dir.run("merge-base", "--is-ancestor", commit, tip, check=False).status == 0


def tip_of(git_dir: GitDir, ref: str) -> str | None:
    return git_dir.run("rev-parse", "--verify", "--quiet", ref, check=False).text or None
