"""OpenAI's own API, or one that has its Responses API, with a key."""

import httpx

from bot.config import Dialect, Provider
from bot.workspace.gateway.routes import ModelCall
from bot.workspace.gateway.settings import Settings
from bot.workspace.gateway.upstream import Upstream


class Openai(Upstream):
    secrets = ("OPENAI_API_KEY",)
    variables = ("OPENAI_BASE_URL",)
    needs_a_secret = True
    credential = "OPENAI_API_KEY"

    def __init__(self, provider: Provider, settings: Settings) -> None:
        super().__init__(provider, settings)
        self._key = settings.header(self.credential)
        if not self._key:
            raise settings.missing(f"No model key: set {self.credential}.")
        self.url = settings.url("OPENAI_BASE_URL") or "https://api.openai.com/v1"

    def speaks(self, dialect: Dialect) -> bool:
        return dialect in (Dialect.RESPONSES, Dialect.CHAT)  # an `engine: command` may use either

    def sign(self, request: httpx.Request, call: ModelCall) -> None:
        request.headers["authorization"] = f"Bearer {self._key}"
