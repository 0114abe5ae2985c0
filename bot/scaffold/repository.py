"""The user's working copy: what is in it, and writing to it without losing anything."""

import os
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Self

import git

from bot.errors import BadInput
from bot.github import workflows
from bot.scaffold.runner import Runner
from bot.scaffold.vendoring import files_in
from bot.stacks import MAX_FILE_BYTES, Folder

_CI_EVENTS = {"push", "pull_request", "pull_request_target"}


class Change(StrEnum):
    CREATED = "created"
    UNCHANGED = "unchanged"
    REPLACED = "replaced"
    EXTENDED = "extended"
    REMOVED = "removed"
    KEPT = "kept"  # it differs from what would be written


@dataclass(frozen=True)
class WorkingCopy:
    root: Path
    force: bool = False

    @classmethod
    def at(cls, folder: Path, *, force: bool = False) -> Self:
        """The repository that holds `folder`. It needs no commit yet."""
        try:
            repo = git.Repo(folder.resolve(), search_parent_directories=True, expand_vars=False)
        except (git.InvalidGitRepositoryError, git.NoSuchPathError) as error:
            raise BadInput(
                f"{folder.resolve()} is not a git repository. Name one with -p, or run `git init`."
            ) from error
        if repo.working_tree_dir is None:
            raise BadInput(f"{folder.resolve()} is a bare repository. Name a clone of it with -p.")
        return cls(Path(repo.working_tree_dir), force)

    @cached_property
    def files(self) -> Folder:
        """The files that git tracks or would track, as they were when first asked for."""
        listing = git.Git(self.root).ls_files(
            "-z", "--cached", "--others", "--exclude-standard", stdout_as_string=False
        )
        names = map(os.fsdecode, listing.split(b"\0"))
        # os.path's test is false, where pathlib's raises, for a path that cannot be reached.
        present = (name for name in names if os.path.isfile(self.root / name))  # noqa: PTH113
        return Folder.of_repository(present, self._content)

    def ignored(self, paths: Collection[str]) -> list[str]:
        """The paths that a plain `git add` would pass over, as under a pattern such as `.*`."""
        found = git.Git(self.root).check_ignore("--", *paths, with_exceptions=False)
        return str(found).splitlines()

    def ci_workflows(self) -> list[str]:
        """The names of the repository's own workflows that a push or a pull request starts."""
        names = []
        for file in self.files.glob(f"{workflows.FOLDER}/*.y*ml"):
            workflow = self.files.yaml(file)
            events = {*workflow["on"].texts, *workflow["on"].table}
            if events & _CI_EVENTS and Path(file).name not in workflows.ALL:
                names.append(workflow["name"].text or file)
        return list(dict.fromkeys(names))

    def runners(self) -> dict[str, Runner]:
        """What the first job of each workflow runs on now, also if a person changed that."""
        found: dict[str, Runner] = {}
        for file in workflows.ALL:
            for job in self.files.yaml(f"{workflows.FOLDER}/{file}")["jobs"].table.values():
                runs_on = job["runs-on"]
                labels = runs_on.texts or runs_on["labels"].texts
                if labels or runs_on["group"].text:
                    found.setdefault(file, Runner(tuple(labels), runs_on["group"].text))
        return found

    def has(self, name: str) -> bool:
        return (self.root / name).exists() or (self.root / name).is_symlink()

    def put(self, name: str, text: str) -> Change:
        path = self.root / name
        same = path.is_file() and self._read(name) == text
        return self._place(name, same, lambda: _write(path, text.encode()))

    def put_folder(self, name: str, files: Mapping[str, bytes]) -> Change:
        """All or nothing, so that files of two versions are never mixed."""

        def write() -> None:
            for file, content in files.items():
                _write(self.root / name / file, content)

        return self._place(name, files_in(self.root / name) == files, write)

    def append(self, name: str, text: str) -> Change:
        """Adds lines to a file of the user's, with the line ends that it has."""
        path = self.root / name
        before = path.read_bytes() if path.exists() else b""
        if before and not before.endswith(b"\n"):
            text = f"\n{text}"
        if b"\r\n" in before:
            text = text.replace("\n", "\r\n")
        path.write_bytes(before + text.encode())
        return Change.EXTENDED if before else Change.CREATED

    def remove(self, name: str) -> Change:
        if not self.force:
            return Change.KEPT
        path = self.root / name
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
        return Change.REMOVED

    def _place(self, name: str, same: bool, write: Callable[[], None]) -> Change:
        if same:
            return Change.UNCHANGED
        existed = self.has(name)
        if existed and self.remove(name) is Change.KEPT:
            return Change.KEPT
        write()
        return Change.REPLACED if existed else Change.CREATED

    def _content(self, name: str) -> bytes:
        path = self.root / name
        with suppress(OSError):
            if path.stat().st_size <= MAX_FILE_BYTES:
                return path.read_bytes()
        return b""

    def _read(self, name: str) -> str:
        path = self.root / name
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
