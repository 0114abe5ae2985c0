"""What a provider has to say: where a model call goes, and how it is signed."""

import importlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from secrets import token_urlsafe
from typing import ClassVar

import httpx
from pydantic import JsonValue

from bot.config import Dialect, Provider, Role
from bot.errors import NotSetUp
from bot.workspace.gateway.routes import ROUTES, ModelCall, Route
from bot.workspace.gateway.settings import Settings


class Upstream(ABC):
    """Its constructor raises NotSetUp for what is missing, and makes no request."""

    # The names of what `init` passes to the workflow.
    secrets: ClassVar[tuple[str, ...]] = ()
    variables: ClassVar[tuple[str, ...]] = ()
    needs_a_secret: ClassVar[bool] = False  # unless it signs in with GitHub's OIDC token
    takes_oidc: ClassVar[bool] = False
    prefers_oidc: ClassVar[bool] = False
    extra: ClassVar[str | None] = None  # that has the vendor's library

    url: str
    credential: str  # in the words of a message that says to check it
    may_be_free: bool = False  # a model with no known price then costs nothing

    def __init__(self, provider: Provider, settings: Settings) -> None:
        self.provider, self.settings = provider, settings

    def route_at(self, path: str) -> tuple[Route, dict[str, JsonValue]] | None:
        """What a client calls at that path of the gateway, and what the path adds to the body."""
        route = ROUTES.get(path)
        return (route, {}) if route and self.speaks(route.dialect) else None

    def speaks(self, dialect: Dialect) -> bool:
        return dialect is self.provider.dialect

    def request_for(self, call: ModelCall) -> httpx.Request:
        return json_request(self.url + call.route.path, call, call.body)

    @abstractmethod
    def sign(self, request: httpx.Request, call: ModelCall) -> None:
        """It may block to renew a token, and raise NotSetUp or Unavailable."""

    def for_claude_code(self, url: str, token: str) -> dict[str, str]:
        """The variables that lead it to the gateway. It sends each platform other fields."""
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": token}

    def model_name(self, name: str) -> str:
        """As the platform calls it."""
        return name

    def is_regional(self, model_name: str) -> bool:
        """Whether the platform adds its regional surcharge to the list price of `model_name`."""
        return False


@dataclass(frozen=True)
class Loan:
    """A token that the gateway has lent out in place of the provider's credential."""

    upstream: Upstream
    role: Role  # which its calls are charged to
    # Shaped like a key, so that it is redacted too.
    token: str = field(default_factory=lambda: f"sk-gateway-{token_urlsafe()}", repr=False)


def upstream_type(provider: Provider) -> type[Upstream]:
    module = importlib.import_module(f"{__package__}.providers.{provider}")
    found: type[Upstream] = getattr(module, provider.title())
    return found


def json_request(url: str, call: ModelCall, body: dict[str, JsonValue]) -> httpx.Request:
    """The body as parsed here, so that the provider cannot read the same bytes in another way."""
    return httpx.Request(
        "POST",
        url,
        params={"beta": "true"} if call.is_beta else None,
        headers=call.headers | {"content-type": "application/json"},
        content=json.dumps(body, separators=(",", ":")),
    )


def require_extra(extra: str, module: str) -> None:
    try:
        importlib.import_module(module)
    except ImportError:
        raise NotSetUp(
            f"This provider needs the `{extra}` extra (`app-factory[{extra}]`). On Actions,"
            " `factory init --force` has it installed."
        ) from None
