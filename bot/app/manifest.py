"""What GitHub is told about a new App: `app.yml`, and its owner's choices."""

import re
import secrets
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Literal, Self

import yaml
from pydantic import HttpUrl, ValidationError

from bot.errors import BadInput
from bot.frozen import Frozen

MAX_NAME_LENGTH = 34
_HERE = Path(__file__).resolve().parent
_FILES = (_HERE / "app.yml", _HERE.parent.parent / "app.yml")  # in a wheel, in a checkout


class Hook(Frozen):
    url: str
    active: bool = True


class Manifest(Frozen):
    description: str
    public: bool
    default_permissions: dict[str, Literal["read", "write"]]
    default_events: tuple[str, ...] | None
    name: str | None = None
    url: str | None = None
    redirect_url: str | None = None
    hook_attributes: Hook | None = None

    @classmethod
    def shipped(cls) -> Self:
        file = next(file for file in _FILES if file.exists())
        return cls.model_validate(yaml.safe_load(file.read_text()))


@dataclass(frozen=True)
class Choices:
    org: str | None = None
    name: str | None = None
    webhook_url: str | None = None

    def __post_init__(self) -> None:
        if self.org is not None and not re.fullmatch(r"[\w-]+", self.org, re.ASCII):
            raise BadInput(f"--org takes an organisation's login, not {self.org!r}.")
        if self.name is not None and not 0 < len(self.name.strip()) <= MAX_NAME_LENGTH:
            raise BadInput(f"--name takes 1 to {MAX_NAME_LENGTH} characters.")
        if self.webhook_url is not None:
            _check_webhook_url(self.webhook_url)

    @property
    def form_path(self) -> str:
        return (f"/organizations/{self.org}" if self.org else "") + "/settings/apps/new"

    def manifest(self, server_url: str, redirect_url: str) -> Manifest:
        fields: dict[str, object] = {
            # No two Apps on a GitHub may share a name.
            "name": self.name.strip() if self.name else f"App Factory {secrets.token_hex(3)}",
            "url": f"{server_url}/{self.org or ''}",
            "redirect_url": redirect_url,
        }
        if self.webhook_url:
            fields["hook_attributes"] = Hook(url=self.webhook_url)
        else:
            fields["default_events"] = None
        return Manifest.shipped().model_copy(update=fields)


def _check_webhook_url(url: str) -> None:
    """Refuse a bad URL now: GitHub would do so only in the browser, while the command waits."""
    advice = "--webhook-url takes an https:// address that GitHub can reach"
    if not re.fullmatch(r"https?://[^\s/]\S*", url):
        raise BadInput(f"{advice}.")
    try:
        host = HttpUrl(url).host or ""
    except ValidationError as error:
        raise BadInput(f"{advice}.") from error
    if _is_loopback(host):
        raise BadInput(f"{advice}, not {host}. Use a tunnel's address, or leave the option out.")


def _is_loopback(host: str) -> bool:
    """Other private addresses pass, because GitHub Enterprise Server can reach them."""
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
