"""Lay a commit out as `git clone --recurse-submodules` would, on borrowed objects."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bot.git import EMAIL, NAME, GitDir
from bot.workspace.staging import entries_of
from bot.workspace.submodules import Submodule


@dataclass
class Checkout:
    root: Path
    objects: Path  # borrowed, not linked: nothing that git does in a room writes to them
    files: list[str] = field(default_factory=list)  # those of submodules too
    missing: list[str] = field(default_factory=list)  # the submodules that stay empty

    def write(
        self, source: GitDir, commit: str, branch: str, submodules: Sequence[Submodule]
    ) -> None:
        self.root.mkdir()
        theirs = GitDir(self.root / ".git")
        self._write_repository(source, commit, self.root, theirs)
        ref = theirs.path / "refs/heads" / branch
        ref.parent.mkdir(parents=True, exist_ok=True)
        ref.write_text(f"{commit}\n")
        (theirs.path / "HEAD").write_bytes(os.fsencode(f"ref: refs/heads/{branch}\n"))
        (theirs.path / "info").mkdir()
        self._write_submodules(submodules, self.root, theirs)

    def _write_repository(self, source: GitDir, commit: str, folder: Path, theirs: GitDir) -> None:
        theirs.path.mkdir(parents=True, exist_ok=True)
        on_files = {"GIT_WORK_TREE": str(folder)}
        theirs.run("init", "--quiet", "--template=", env=on_files, cwd=folder)
        with (theirs.path / "config").open("a") as config:
            config.write(f"[user]\n\tname = {NAME}\n\temail = {EMAIL}\n")
        # Relative, like every path in here, because a clean room has the folder somewhere else.
        borrowed = os.path.relpath(self.objects, theirs.path / "objects")
        (theirs.path / "objects/info/alternates").write_text(f"{borrowed}\n")
        if (shallow := source.path / "shallow").exists():
            shutil.copy(shallow, theirs.path)
        tags = "".join(f"{tip} {name}\n" for name, tip in source.refs("refs/tags/").items())
        (theirs.path / "packed-refs").write_bytes(os.fsencode(tags))

        on_files["GIT_INDEX_FILE"] = str(theirs.path / "index")
        source.run("read-tree", "--reset", "-u", commit, env=on_files, cwd=folder)
        prefix = self._prefix(folder)
        self.files += (prefix + name for name in entries_of(source, commit))

    def _write_submodules(
        self, submodules: Sequence[Submodule], parent_folder: Path, parent: GitDir
    ) -> None:
        for submodule in submodules:
            folder = parent_folder / submodule.path
            # Where case is ignored, a symlink of the same name may have taken the folder's place.
            if submodule.git_dir is None or folder.resolve() != folder or not folder.is_dir():
                self.missing.append(self._prefix(parent_folder) + submodule.path)
                continue
            theirs = GitDir(parent.path / "modules" / submodule.name)
            self._write_repository(submodule.git_dir, submodule.commit, folder, theirs)
            (theirs.path / "HEAD").write_text(f"{submodule.commit}\n")
            theirs.run("config", "core.worktree", os.path.relpath(folder, theirs.path))
            link = f"gitdir: {os.path.relpath(theirs.path, folder)}\n"
            (folder / ".git").write_bytes(os.fsencode(link))
            parent.run("config", "--", f"submodule.{submodule.name}.url", submodule.url)
            self._write_submodules(submodule.nested, folder, theirs)

    def _prefix(self, folder: Path) -> str:
        return "" if folder == self.root else f"{folder.relative_to(self.root)}/"
