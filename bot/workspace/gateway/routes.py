"""The model calls that the gateway passes."""

from dataclasses import dataclass

from pydantic import JsonValue

from bot.config import Dialect


@dataclass(frozen=True)
class Route:
    dialect: Dialect
    path: str  # below the provider's base URL. By convention only OpenAI's ends in /v1
    is_free: bool = False


MESSAGES = Route(Dialect.MESSAGES, "/v1/messages")
COUNT_TOKENS = Route(Dialect.MESSAGES, "/v1/messages/count_tokens", is_free=True)
ROUTES = {
    "/v1/messages": MESSAGES,
    "/v1/messages/count_tokens": COUNT_TOKENS,
    "/v1/responses": Route(Dialect.RESPONSES, "/responses"),
    "/v1/chat/completions": Route(Dialect.CHAT, "/chat/completions"),
}


@dataclass(frozen=True)
class ModelCall:
    """As a client has made it, without the gateway's token."""

    route: Route
    body: dict[str, JsonValue]
    headers: dict[str, str]
    is_beta: bool = False
    had_bearer_token: bool = True  # else the token came as `x-api-key`

    @property
    def model(self) -> str:
        return str(self.body.get("model"))

    @property
    def max_output_tokens(self) -> int | None:
        """The request's output limit. Of several, the highest: the server may apply any of them."""
        limits = map(self.body.get, ("max_tokens", "max_output_tokens", "max_completion_tokens"))
        return max((it for it in limits if type(it) is int and it > 0), default=None)
