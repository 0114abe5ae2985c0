"""A private package registry, git host or image registry, as the config names it."""

import re
from collections.abc import Iterable
from typing import Literal
from urllib.parse import unquote, urlsplit

from pydantic import Field, field_validator

from bot.frozen import Frozen

_URL = re.compile(
    r"https://[a-z0-9][a-z0-9-]{0,62}(\.[a-z0-9][a-z0-9-]{0,62})*(:(?P<port>[1-9]\d{0,4}))?"
    r"(/[\w.~%+@:,=-]+)*/?",
    re.ASCII | re.IGNORECASE,
)
# Not all of AWS_, AZURE_ and GOOGLE_: those clouds have registries, whose tokens are so named.
_FACTORYS_OWN = re.compile(
    r"""
      (ANTHROPIC|CLAUDE|OPENAI|LANGSMITH|OTEL|ACTIONS|FACTORY_APP|FACTORY_WEBHOOK)_.*
    | AWS_(ACCESS_KEY|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN|WEB_IDENTITY|CONTAINER).*
    | COMPATIBLE_API_KEY
    | AZURE_(API_KEY|CLIENT|FEDERATED|OPENAI).*
    | GOOGLE_(API_KEY|APPLICATION_CREDENTIALS|CREDENTIALS).*
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Registry(Frozen):
    url: str = Field(description="Its https:// address. Only what is below it gets the credential.")
    secret: str = Field(
        pattern=r"^[A-Za-z_][A-Za-z0-9_]*$",
        description="The name of the secret that holds its token, or `user:password`.",
    )
    username: str | None = Field(
        default=None,
        pattern=r"^[^:\s]+$",
        description="For a registry that wants the secret as the password of this user.",
    )
    kind: Literal["packages", "images"] = Field(
        default="packages",
        description="`packages`: sandboxes read from it through the gateway. `images`: only Docker"
        " uses the credential, to pull `image` and the images of `services`.",
    )

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        """The message never repeats the URL, which may hold a password by mistake."""
        found = _URL.fullmatch(url)
        if not found or int(found["port"] or 0) > 65_535 or _may_climb(urlsplit(url).path):
            raise ValueError(
                "Must be like https://registry.example.com/path, with no user, password or query"
            )
        if urlsplit(url).hostname in ("localhost", "127.0.0.1"):
            raise ValueError("In a room, that host is the room itself. Give the registry's name")
        return url

    @field_validator("secret")
    @classmethod
    def _is_not_the_factorys(cls, name: str) -> str:
        if _FACTORYS_OWN.fullmatch(name):
            raise ValueError(
                f"{name} is for the factory's own use. Give the registry a secret of its own"
            )
        if name.upper().startswith("GITHUB_") and name != "GITHUB_TOKEN":
            raise ValueError(
                "GitHub stores no secret whose name starts with GITHUB_. Choose another name, or"
                " GITHUB_TOKEN for the workflow's own token"
            )
        return name

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or 443

    @property
    def folders(self) -> list[str]:
        return _segments(urlsplit(self.url).path.rstrip("/"))

    def covers(self, url: str) -> bool:
        """Whether `url` is at or below its address, however a server reads the path."""
        parts = urlsplit(url)
        return (
            (parts.scheme, parts.hostname, parts.port or 443) == ("https", self.host, self.port)
            and _segments(parts.path)[: len(self.folders)] == self.folders
            and not _may_climb(parts.path)
        )


def select_package_registries(registries: Iterable[Registry]) -> list[Registry]:
    """Return the entries whose credentials the gateway may add to a sandbox's requests."""
    return [registry for registry in registries if registry.kind == "packages"]


def _segments(path: str) -> list[str]:
    """Split before decoding: to many servers, `a%2Fb` is one name and not a folder of `a`."""
    return [unquote(segment) for segment in path.split("/")[1:]]


def _may_climb(path: str) -> bool:
    """Some servers decode twice, take a backslash for a slash, or ignore the end of `..;x`."""
    path = unquote(unquote(path, errors="replace"), errors="replace")
    return re.search(r"[/\\]\.\.([^\w-]|$)|%[0-9a-fA-F]{2}|[\x00-\x1f\ufffd]", path) is not None
