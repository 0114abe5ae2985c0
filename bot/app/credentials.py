"""An App's credentials on disk: a private folder, with a file for each environment variable."""

import itertools
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bot.errors import BadInput, NotSetUp
from bot.github.auth import PUBLIC_API_URL
from bot.github.workflows import APP_ID, APP_PRIVATE_KEY

WEBHOOK_SECRET = "FACTORY_WEBHOOK_SECRET"
API_URL = "GITHUB_API_URL"
SERVER_URL = "GITHUB_SERVER_URL"
_NAMES = (APP_ID, APP_PRIVATE_KEY, WEBHOOK_SECRET, API_URL, SERVER_URL)

Variables = Mapping[str, str]


@dataclass(frozen=True)
class Hosts:
    api_url: str = PUBLIC_API_URL
    server_url: str = "https://github.com"

    @classmethod
    def named_in(cls, variables: Variables) -> Self:
        api, server = (variables.get(name, "").rstrip("/") for name in (API_URL, SERVER_URL))
        if bool(api) != bool(server):  # or one GitHub's secrets would be sent to another
            raise BadInput(f"Set both {API_URL} and {SERVER_URL}, or neither.")
        return cls(api, server) if api else cls()


@dataclass(frozen=True)
class Keyring:
    folder: Path

    @classmethod
    def of_user(cls, environ: Variables) -> Self:
        config_home = Path(environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return cls(config_home.absolute() / "app-factory" / "apps")

    def prepare(self) -> None:
        """Make the folder for the key beforehand, because GitHub hands a key over only once."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.chmod(0o700)
        except OSError as error:
            raise BadInput(f"Cannot keep credentials in {self.folder}: {error.strerror}") from error

    def store(self, slug: str, variables: Variables) -> Path:
        folder = self._new_folder(slug)
        for name, value in variables.items():
            descriptor = os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            with os.fdopen(descriptor, "w") as file:
                file.write(value)
        return folder

    def complete(self, environ: Variables) -> Variables:
        """The App's variables from `environ`, filled in from a stored App if it holds no key."""
        given = {name: environ[name] for name in _NAMES if environ.get(name, "").strip()}
        if APP_PRIVATE_KEY in given:
            return given
        wanted = {name: given[name].rstrip("/") for name in (APP_ID, API_URL) if name in given}
        stored = {file.parent.name: _read(file.parent) for file in self.folder.glob(f"*/{APP_ID}")}
        fitting = {slug: it for slug, it in stored.items() if wanted.items() <= it.items()}
        if len(fitting) > 1:
            choices = ", ".join(f"{it[APP_ID]} ({slug})" for slug, it in sorted(fitting.items()))
            raise NotSetUp(f"Several Apps are stored. Set {APP_ID} to one of {choices}.")
        return next(iter(fitting.values()), {}) | given

    def _new_folder(self, slug: str) -> Path:
        for number in itertools.count(1):
            folder = self.folder / (slug if number == 1 else f"{slug}-{number}")
            with suppress(FileExistsError):
                folder.mkdir(mode=0o700)
                return folder
        raise AssertionError("The count has no end.")


def _read(folder: Path) -> dict[str, str]:
    files = (folder / name for name in _NAMES)
    try:
        return {it.name: it.read_text().strip() for it in files if it.exists()}
    except (OSError, UnicodeDecodeError) as error:
        raise NotSetUp(f"Cannot read the credentials in {folder}: {error}") from error
