"""Where evidence is kept: on a branch of its own, or in a local run's folder."""

import logging
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Protocol

from bot.core.model.evidence import Evidence
from bot.git import NO_ACCOUNT, Author, GitDir, GitFailed, Remote

log = logging.getLogger(__name__)

BRANCH = "factory-evidence"  # not under `factory/`, whose branches are read and wake the factory
MAX_PUSHES = 8  # other jobs push to it too
_REF = f"refs/heads/{BRANCH}"
_README = (
    b"The history of this branch holds the screenshots that App Factory's comments show.\n"
    b"Deleting it breaks those images, and nothing else.\n"
)
# Vercel builds every pushed branch and ignores `[skip ci]`.
_VERCEL_CONFIG = b'{"git": {"deploymentEnabled": false}}\n'
_WEB_PROJECT_FILES = (b"package.json", b"vercel.json")


def build_commit_message(name: str, sign_off: str) -> str:
    return f"Screenshots of {name} [skip ci]\n\n{sign_off}".strip()


class EvidenceStore(Protocol):
    def keep(
        self, name: str, evidence: Sequence[Evidence], screenshots: Mapping[str, bytes]
    ) -> Mapping[str, str]:
        """A link to each screenshot that it has kept, by id."""


@dataclass(frozen=True)
class EvidenceFolder:
    path: Path

    def keep(
        self, name: str, evidence: Sequence[Evidence], screenshots: Mapping[str, bytes]
    ) -> Mapping[str, str]:
        if not evidence:
            return {}
        folder = next(it for n in count(1) if not (it := self.path / f"{name}-{n}").exists())
        folder.mkdir(parents=True)
        for piece in evidence:
            ending = "no end" if piece.status is None else f"exit {piece.status}"
            text = f"{piece.action}\n\n{piece.output}\n[{ending}]\n"
            (folder / f"{piece.id}.txt").write_text(text)
        for id_, image in screenshots.items():
            (folder / f"{id_}.jpg").write_bytes(image)
        return {id_: str(folder / f"{id_}.jpg") for id_ in screenshots}


@dataclass(frozen=True)
class EvidenceBranch:
    """Comments hold the text. A bot cannot attach images to them, so it commits those."""

    scratch: Path  # not the runner's clone, whose objects every room can read
    remote: Remote
    author: Author = NO_ACCOUNT
    sign_off: str = ""

    def keep(
        self, name: str, evidence: Sequence[Evidence], screenshots: Mapping[str, bytes]
    ) -> Mapping[str, str]:
        if not screenshots:
            return {}
        files = {f"{id_}.jpg".encode(): image for id_, image in screenshots.items()}
        files[b"README.md"] = _README
        files |= dict.fromkeys(self._list_vercel_config_paths(), _VERCEL_CONFIG)
        try:
            commit = self._push(files, build_commit_message(name, self.sign_off))
        except GitFailed as error:  # the verdict has been paid for, and holds without them
            log.warning("The screenshots could not be pushed to %s: %s", BRANCH, error)
            return {}
        # Of GitHub's addresses for a file, only this one works in a private repository too.
        page = f"{self.remote.url.removesuffix('.git')}/blob/{commit}"
        return {id_: f"{page}/{id_}.jpg?raw=true" for id_ in screenshots}

    def _list_vercel_config_paths(self) -> set[bytes]:
        """Vercel reads `vercel.json` from a project's root directory, which may be any package."""
        git, remote = GitDir.create(self.scratch / "default-branch.git"), self.remote
        options = ("--depth=1", "--no-tags", "--filter=blob:none")
        try:
            git.run("config", "remote.origin.url", remote.url)  # `--filter` needs a named remote
            git.run("fetch", *options, "origin", "HEAD", remote=remote)
            paths = git.run("ls-tree", "-r", "-z", "--name-only", "FETCH_HEAD").stdout.split(b"\0")
        except GitFailed as error:
            log.warning("Cannot list the default branch's web projects: %s", error)
            paths = []
        directories = {
            posixpath.dirname(path)
            for path in paths
            if posixpath.basename(path) in _WEB_PROJECT_FILES and b"node_modules/" not in path
        }
        return {posixpath.join(directory, b"vercel.json") for directory in {b"", *directories}}

    def _push(self, files: Mapping[bytes, bytes], message: str) -> str:
        """Each commit holds only its own files, so fetching the tip costs little."""
        git, remote = GitDir.create(self.scratch), self.remote
        blob_ids = {
            content: git.run("hash-object", "-w", "--stdin", stdin=content).text.encode()
            for content in set(files.values())
        }
        entries = (b"100644 %s\t%s\0" % (blob_ids[it], path) for path, it in files.items())
        git.run("read-tree", "--empty")
        git.run("update-index", "-z", "--index-info", stdin=b"".join(entries))
        tree = git.run("write-tree").text
        for _ in range(MAX_PUSHES):
            tip = None
            if git.run("ls-remote", remote.url, _REF, remote=remote).text:
                git.run(
                    "fetch", "--depth=1", "--no-tags", remote.url, f"+{_REF}:{_REF}", remote=remote
                )
                tip = git.tip(_REF)
            options = ("-m", message, *(("-p", tip) if tip else ()))
            commit = git.run("commit-tree", *options, tree, env=self.author.variables).text
            if git.push(remote, commit, _REF, expected=tip):
                return commit
        raise GitFailed("Other jobs kept pushing first.")
