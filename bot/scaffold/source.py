"""Where the workflows get the factory from."""

import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel

import bot
from bot.errors import BadInput
from bot.git import GitDir

PACKAGE = Path(bot.__file__).resolve().parent
CHECKOUT = PACKAGE.parent  # in an install from a wheel, this is site-packages

_REPOSITORY = r"[\w-]+/[\w.-]+"


@dataclass(frozen=True)
class Published:
    """In a repository of its own, which GitHub downloads."""

    repository: str
    ref: str
    paths = ()  # so the workflow has nothing to fetch

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := re.fullmatch(rf"({_REPOSITORY})@(\w[\w./+-]*)", text, re.ASCII):
            return cls(match[1], match[2])
        raise BadInput(f"--action takes OWNER/REPO@REF, not {text!r}.")

    def uses(self, action: str) -> str:
        return f"{self.repository}/actions/{action}@{self.ref}"


@dataclass(frozen=True)
class InRepository:
    """In the repository that the workflows run in."""

    actions: str
    paths: tuple[str, ...]  # what a workflow must fetch first

    def uses(self, action: str) -> str:
        return f"./{self.actions}/{action}"


Source = Published | InRepository


class _Commit(BaseModel):
    commit_id: str


class _DirectUrl(BaseModel):
    """What an installer records of a package that came from no index (PEP 610)."""

    url: str
    vcs_info: _Commit | None = None


def installed_source(server_url: str) -> Published:
    """The repository and commit that this very code came from."""
    url, commit = _origin_of_checkout() or _origin_of_install() or ("", "")
    address = re.sub(r"^([\w.-]+@[\w.-]+):(?!//)", r"ssh://\1/", url)  # git@host:owner/name
    parts = urlsplit(address)
    repository = parts.path.strip("/").removesuffix(".git")
    hosts = ("github.com", urlsplit(server_url).hostname)  # Actions can download from no other
    if parts.hostname and parts.hostname in hosts and re.fullmatch(_REPOSITORY, repository):
        return Published(repository, commit)
    raise BadInput(
        "This factory was not installed from a commit on GitHub, so the workflows cannot point at "
        "it. Name one with --action OWNER/REPO@REF, or copy it into the repository with --vendor."
    )


def _origin_of_checkout() -> tuple[str, str] | None:
    if not (CHECKOUT / ".git").exists():
        return None
    git_dir = GitDir(CHECKOUT / ".git")

    def ask(*args: str) -> str:
        return git_dir.run(*args, cwd=CHECKOUT, check=False).text

    if not ask("for-each-ref", "--contains", "HEAD", "refs/remotes/origin"):
        return None  # a commit that was never pushed cannot be downloaded
    return ask("config", "remote.origin.url"), ask("rev-parse", "HEAD")


def _origin_of_install() -> tuple[str, str] | None:
    for distribution in metadata.distributions(name="app-factory", path=[str(CHECKOUT)]):
        if record := distribution.read_text("direct_url.json"):
            origin = _DirectUrl.model_validate_json(record)
            return (origin.url, origin.vcs_info.commit_id) if origin.vcs_info else None
    return None
