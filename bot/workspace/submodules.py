"""The submodules of a commit, and how the runner gets hold of them."""

import hashlib
import logging
import os
import re
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from bot.errors import BadInput
from bot.git import GitDir, Remote
from bot.workspace.history import copy_history, has_commit
from bot.workspace.registry_access import RegistryAccess
from bot.workspace.staging import entries_of
from bot.workspace.submodule_urls import absolute, over_http

log = logging.getLogger(__name__)

GITLINK = "160000"  # the mode of a submodule's entry in a tree
_FETCH_SETTINGS = {
    "GIT_ALLOW_PROTOCOL": "http:https",
    "GIT_ASKPASS": "",  # or git would start the program in SSH_ASKPASS
    "GIT_HTTP_LOW_SPEED_LIMIT": "1",
    "GIT_HTTP_LOW_SPEED_TIME": "60",
}


@dataclass(frozen=True)
class Submodule:
    name: str
    path: str  # in the repository that names it
    url: str  # as written there
    commit: str
    git_dir: GitDir | None = None  # None: it could not be had
    nested: tuple[Submodule, ...] = ()


@dataclass(frozen=True)
class WorkingCopy:
    """Where a repository is, or would be, in the user's clone."""

    root: Path
    git_dirs: tuple[Path, ...]

    def of(self, submodule: Submodule) -> WorkingCopy:
        root = self.root / submodule.path
        absorbed = (git_dir / "modules" / submodule.name for git_dir in self.git_dirs)
        return WorkingCopy(root, (*absorbed, root / ".git"))


@dataclass(frozen=True)
class Source:
    """Where a repository came from, and so where its submodules are looked for."""

    url: str
    working_copy: WorkingCopy | None = None  # only on the user's machine are local paths read

    def of(self, submodule: Submodule) -> Source:
        working_copy = self.working_copy.of(submodule) if self.working_copy else None
        return Source(absolute(submodule.url, self.url), working_copy)

    def on_disk(self, commit: str) -> GitDir | None:
        """A repository on this machine that has `commit`."""
        if self.working_copy is None:
            return None
        paths = list(self.working_copy.git_dirs)
        if (named := Path(self.url.removeprefix("file://"))).is_absolute():
            paths += [named / ".git", named, Path(f"{named}.git")]
        git_dirs = (GitDir(path) for path in paths if (path / "objects").is_dir())
        return next((git_dir for git_dir in git_dirs if has_commit(git_dir, commit)), None)


class Submodules:
    """Each has its own tags, but all share the clone's objects, which is all that a room mounts."""

    def __init__(self, git_dir: GitDir, remote: Remote, source: Source) -> None:
        self._git_dir, self._remote, self._source = git_dir, remote, source

    def of(self, commit: str, access: RegistryAccess | None = None) -> tuple[Submodule, ...]:
        """The submodules of `commit` and those nested in them, fetched if need be."""
        return self._obtain_all(commit, self._source, "", access)

    def _obtain_all(
        self, commit: str, parent: Source, prefix: str, access: RegistryAccess | None
    ) -> tuple[Submodule, ...]:
        return tuple(
            self._obtain(submodule, parent.of(submodule), prefix + submodule.path, access)
            for submodule in submodules_in(self._git_dir, commit)
        )

    def _obtain(
        self, submodule: Submodule, source: Source, path: str, access: RegistryAccess | None
    ) -> Submodule:
        git_dir, commit = self._repository_for(path), submodule.commit
        pin = f"refs/pinned/{commit}"
        is_here = (git_dir.path / pin).exists()
        if not is_here and (problem := self._fetch(git_dir, source, commit, pin, access)):
            log.warning("The submodule %s could not be fetched: %s", path, problem)
            return submodule
        nested = self._obtain_all(commit, source, f"{path}/", access)
        return replace(submodule, git_dir=git_dir, nested=nested)

    def _fetch(
        self, git_dir: GitDir, source: Source, commit: str, pin: str, access: RegistryAccess | None
    ) -> str | None:
        """What went wrong, if anything."""
        if on_disk := source.on_disk(commit):
            try:
                copy_history(git_dir, on_disk, commit)
            except BadInput as error:
                return str(error)
            git_dir.run("update-ref", pin, commit)
            return None
        remote = over_http(source.url, self._remote)
        if remote is None:
            return "Its URL is not that of a git server."
        # Only this commit, with the tags in its history: a changed URL brings in nothing else.
        options = ("--quiet", "--update-shallow", "--no-auto-gc", "--no-recurse-submodules")
        wanted = (remote.url, f"{commit}:{pin}")
        with ExitStack() as stack:
            env = dict(_FETCH_SETTINGS)
            if access and access.covers(remote.url):
                env |= stack.enter_context(access.variables())
                remote = Remote(remote.url)  # the registry's credential, not the GitHub token
            fetched = git_dir.run("fetch", *options, *wanted, env=env, remote=remote, check=False)
        return None if (git_dir.path / pin).exists() else f"git fetch failed: {fetched.stderr}"

    def _repository_for(self, path: str) -> GitDir:
        folder = self._git_dir.path / "submodules" / hashlib.sha256(os.fsencode(path)).hexdigest()
        if not folder.exists():
            folder.mkdir(parents=True)
            (folder / "objects").symlink_to(self._git_dir.path / "objects")
        return GitDir.create(folder)


def submodules_in(git_dir: GitDir, commit: str) -> list[Submodule]:
    """The submodules that `git submodule update --init` would check out."""
    entries = entries_of(git_dir, commit)
    links = {path: entry.id for path, entry in entries.items() if entry.mode == GITLINK}
    settings = declared_in(git_dir, f"{commit}:.gitmodules") if links else {}
    return [
        Submodule(settings[path]["name"], path, settings[path].get("url", ""), pinned)
        for path, pinned in links.items()
        if path in settings and settings[path].get("update") != "none"
    ]


def declared_in(git_dir: GitDir, blob: str) -> dict[str, dict[str, str]]:
    """The settings in a `.gitmodules`, by the path of the submodule."""
    listing = git_dir.run("config", "--no-includes", "-z", "--list", "--blob", blob, check=False)
    by_name: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in os.fsdecode(listing.stdout).split("\0"):
        if found := re.fullmatch(r"submodule\.([^\n]+)\.(\w+)\n(.*)", entry):
            name, key, value = found.groups()
            by_name[name][key] = value
    return {
        settings["path"].rstrip("/"): settings | {"name": name}
        for name, settings in by_name.items()
        if "path" in settings and _stays_inside(name) and _stays_inside(settings["path"])
    }


def _stays_inside(path: str) -> bool:
    return not path.startswith("/") and ".." not in path.split("/")
