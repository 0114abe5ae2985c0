"""Any server that has OpenAI's Chat Completions, such as OpenRouter, LiteLLM, vLLM or Ollama."""

import httpx

from bot.config import Provider
from bot.workspace.gateway.routes import ModelCall
from bot.workspace.gateway.settings import Settings
from bot.workspace.gateway.upstream import Upstream


class Compatible(Upstream):
    secrets = ("COMPATIBLE_API_KEY",)
    variables = ("COMPATIBLE_BASE_URL",)

    def __init__(self, provider: Provider, settings: Settings) -> None:
        super().__init__(provider, settings)
        # Such servers' guides say to set OpenAI's pair. A key goes only to the URL of its own pair.
        pair = "COMPATIBLE" if settings.get("COMPATIBLE_BASE_URL") else "OPENAI"
        self.url, self.credential = settings.url(f"{pair}_BASE_URL"), f"{pair}_API_KEY"
        if not self.url:
            raise settings.missing("No endpoint: set COMPATIBLE_BASE_URL, with its /v1.")
        self._key = settings.header(self.credential)
        self.may_be_free = not self._key

    def sign(self, request: httpx.Request, call: ModelCall) -> None:
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"
