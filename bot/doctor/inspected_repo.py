"""The repository under examination. What several checks need is read once."""

import base64
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from http import HTTPStatus
from itertools import count
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from bot.config import CONFIG_PATH, Config, parse_config
from bot.doctor.workflow_file import InvalidFile, WorkflowFile, parse
from bot.errors import BadInput, FactoryError
from bot.github import workflows
from bot.github.client import Client, Refusal
from bot.remote import Target
from bot.tick import Factory

PAGE = 100


class CannotTell(FactoryError):
    """The token may not read what a check needs."""


class Owner(BaseModel):
    login: str
    type: str


class Role(BaseModel):
    pull: bool = False
    push: bool = False


class Repository(BaseModel):
    full_name: str
    owner: Owner
    default_branch: str
    private: bool
    visibility: str = ""
    has_issues: bool
    archived: bool = False
    permissions: Role = Role()
    has_pull_requests: bool = True
    pull_request_creation_policy: str = "all"
    web_commit_signoff_required: bool = False
    # A weak token is not shown these.
    allow_merge_commit: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True


def find(client: Client, path: str, **params: str) -> Any:
    """What is at `path`, or None. Only for what GitHub shows to all who see the repository."""
    try:
        return client.get(path, **params)
    except Refusal as refusal:
        if refusal.status != HTTPStatus.NOT_FOUND:
            raise
        return None


def read_bytes(client: Client, path: str, **params: str) -> bytes | None:
    entry = find(client, f"/contents/{quote(path)}", **params)
    if not isinstance(entry, dict):
        return None
    if entry.get("encoding") != "base64":
        raise CannotTell(f"{path} is too large to read, or is no plain file.")
    return base64.b64decode(entry["content"])


def read_file(client: Client, path: str, **params: str) -> str | None:
    content = read_bytes(client, path, **params)
    return None if content is None else content.decode("utf-8-sig", errors="replace")


def read_setting(client: Client, path: str, **params: int) -> Any:
    """Read an admin's setting. A 403 or 404 raises CannotTell, as neither means "not set"."""
    try:
        return client.get(path, **params)
    except Refusal as refusal:
        raise CannotTell(
            f"It takes a token of an admin of {client.repository}. {refusal}"
        ) from None


@dataclass(frozen=True)
class InspectedRepo:
    target: Target
    factory: Factory
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)  # may hold the App's key

    @property
    def client(self) -> Client:
        return self.factory.client

    @property
    def gh_name(self) -> str:
        """The repository as `gh --repo` takes it."""
        host = self.target.server_url.partition("://")[2]
        return f"{host}/{self.target.repository}".removeprefix("github.com/")

    @cached_property
    def repository(self) -> Repository:
        return Repository.model_validate(self.client.get(""))

    @property
    def branch(self) -> str:
        return self.repository.default_branch

    @cached_property
    def config_content(self) -> bytes | None:
        return read_bytes(self.client, CONFIG_PATH)

    @cached_property
    def config(self) -> Config:
        try:
            return parse_config(self.config_content)
        except BadInput:
            return Config()  # the check "config" reports that

    def files_in(self, folder: str, *suffixes: str) -> Iterator[tuple[str, str]]:
        """The name and text of each such file on the default branch."""
        listing = find(self.client, f"/contents/{folder}")
        for entry in listing if isinstance(listing, list) else ():
            path = PurePosixPath(entry["path"])
            if entry["type"] == "file" and path.suffix.lower() in suffixes:
                yield path.name, read_file(self.client, str(path)) or ""

    @cached_property
    def workflow_texts(self) -> dict[str, str]:
        return dict(self.files_in(workflows.FOLDER, ".yml", ".yaml"))

    @cached_property
    def workflow_files(self) -> dict[str, WorkflowFile | InvalidFile]:
        return {name: parse(WorkflowFile, text) for name, text in self.workflow_texts.items()}

    @property
    def valid_workflows(self) -> dict[str, WorkflowFile]:
        files = self.workflow_files.items()
        return {name: file for name, file in files if isinstance(file, WorkflowFile)}

    @property
    def own_workflows(self) -> dict[str, WorkflowFile]:
        return {name: file for name, file in self.valid_workflows.items() if name in workflows.ALL}

    @property
    def their_workflows(self) -> dict[str, WorkflowFile]:
        files = self.valid_workflows.items()
        return {name: file for name, file in files if name not in workflows.ALL}

    @property
    def ci_workflows(self) -> list[str]:
        """The names of the repository's own workflows that run on the factory's pull requests."""
        return [
            file.name or f"{workflows.FOLDER}/{name}"
            for name, file in self.their_workflows.items()
            if file.runs_for_tasks or file.runs_on_pulls_to(self.branch)
        ]

    @property
    def uses_server(self) -> bool:
        """Whether the workflows leave it to `factory serve` to follow events."""
        wake = self.own_workflows.get(workflows.WAKE)
        return wake is not None and set(wake.on) == {"workflow_dispatch"}

    def has_secret(self, name: str) -> bool:
        if name in self._own_secrets:
            return True
        return self.repository.owner.type == "Organization" and name in self._shared_secrets

    @cached_property
    def has_app(self) -> bool | None:
        """None if the token may not see the secrets."""
        try:
            return self.has_secret(workflows.APP_ID) and self.has_secret(workflows.APP_PRIVATE_KEY)
        except CannotTell:
            return None

    @cached_property
    def _own_secrets(self) -> set[str]:
        return set(self._secrets("/actions/secrets"))

    @cached_property
    def _shared_secrets(self) -> set[str]:
        return set(self._secrets("/actions/organization-secrets"))

    def _secrets(self, path: str) -> Iterator[str]:
        for page in count(1):
            listed = read_setting(self.client, path, per_page=PAGE, page=page)
            yield from (secret["name"].upper() for secret in listed["secrets"])
            if page * PAGE >= listed["total_count"]:
                return
