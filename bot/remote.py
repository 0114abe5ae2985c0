"""Which repository on GitHub a person means, and the token to reach it with."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from bot.app.credentials import Hosts
from bot.clock import SystemClock
from bot.errors import BadInput, NotSetUp
from bot.github.client import Client, Refusal
from bot.local.project import Project
from bot.tick import Factory

GH_TIMEOUT_SECONDS = 30

_URL = re.compile(r"https?://[\w.-]+(:\d+)?(/\S*)?")
_NAME = re.compile(r"[\w-]+/(?!\.\.?$)[\w.-]+", re.ASCII)
# https://host/owner/name.git, ssh://git@host:22/owner/name.git or git@host:owner/name.git
_REMOTE = re.compile(r"(\w+://)?(?:[^/]*@)?(?P<host>[\w.-]+)(?(1)(?::\d+)?/|:/?)(?P<path>.+)")


@dataclass(frozen=True)
class Target:
    repository: str
    api_url: str
    server_url: str
    token: str = field(repr=False)

    @classmethod
    def find(cls, folder: Path, repository: str | None) -> Self:
        hosts = Hosts.named_in(os.environ)
        api_url, server_url = hosts.api_url, hosts.server_url
        if not (_URL.fullmatch(api_url) and _URL.fullmatch(server_url)):
            raise BadInput("GITHUB_API_URL and GITHUB_SERVER_URL must be URLs: https://HOST...")
        name = repository or os.environ.get("GITHUB_REPOSITORY") or _origin(folder, server_url)
        if not _NAME.fullmatch(name):
            raise BadInput(f"{name!r} is not a repository name of the form OWNER/NAME.")
        return cls(name, api_url, server_url, _token(urlsplit(server_url).netloc))

    def client_for(self, repository: str) -> Client:
        """The way to another repository on the same host."""
        return Client(self.api_url, repository, lambda: self.token, SystemClock())

    @contextmanager
    def connected(self) -> Iterator[Factory]:
        with tempfile.TemporaryDirectory(prefix="factory-") as scratch:
            factory = Factory.connect(
                api_url=self.api_url,
                server_url=self.server_url,
                repository=self.repository,
                token=lambda: self.token,
                folder=Path(scratch),
                clock=SystemClock(),
            )
            with factory.client.session():
                self._require_sight(factory.client)
                yield factory

    def _require_sight(self, client: Client) -> None:
        try:
            client.get("")
        except Refusal as refusal:
            if refusal.status == HTTPStatus.NOT_FOUND:
                raise BadInput(
                    f"{self.server_url} has no repository {self.repository} that the token may see."
                ) from refusal
            raise NotSetUp(
                f"The token was refused: set GH_TOKEN anew, or run `gh auth login`. {refusal}"
            ) from refusal


def _origin(folder: Path, server_url: str) -> str:
    project = Project.at(folder)
    url = project.git_dir.run("remote", "get-url", "origin", check=False).text
    remote = _REMOTE.fullmatch(url)
    if remote is None:
        raise BadInput(f"{project.root} has no origin on GitHub. Name one with --repo OWNER/NAME.")
    expected = urlsplit(server_url).hostname
    if remote["host"].lower() not in (expected, f"ssh.{expected}"):
        # Only the host is shown, because the URL may hold a password.
        raise BadInput(
            f"The origin of {project.root} is on {remote['host']}, not on {expected}. Set "
            "GITHUB_API_URL and GITHUB_SERVER_URL for that host, or use --repo OWNER/NAME."
        )
    return remote["path"].rstrip("/").removesuffix(".git")


def _token(host: str) -> str:
    token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or _ask_gh(host)).strip()
    if not token:
        raise NotSetUp(f"There is no token for {host}. Set GH_TOKEN, or run `gh auth login`.")
    # The HTTP library would quote it in its complaint.
    if not re.fullmatch(r"[!-~]+", token):
        raise NotSetUp("The token holds a space or another character that no token has.")
    return token


def _ask_gh(host: str) -> str:
    command = ["gh", "auth", "token", "--hostname", host]
    try:
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=GH_TIMEOUT_SECONDS
        ).stdout
    except OSError, subprocess.SubprocessError:
        return ""
