"""GitHub's OIDC token, which a provider exchanges for short-lived credentials of its own."""

import re

import httpx
import jwt

from bot.errors import NotSetUp, Unavailable
from bot.workspace.gateway.runner_network import proxy_for, tls_context
from bot.workspace.gateway.settings import Settings
from bot.workspace.gateway.token_services import unreachable

_URL, _TOKEN = "ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
_JWT = re.compile(r"\beyJ[\w.-]+")  # also one that a library has cut short


class GitHubIdentity:
    def __init__(self, settings: Settings, audience: str) -> None:
        self._settings, self._audience = settings, audience
        self._last_token = ""

    def require(self, variable: str) -> None:
        if not (self._settings.get(_URL) and self._settings.get(_TOKEN)):
            raise self._settings.missing(
                f"{variable} is set, but there is no OIDC token. Only a workflow with `id-token:"
                " write` has one: set `oidc: true` in the config, and run `factory init --force`."
            )

    def token(self) -> str:
        """A new one each time, because one can be exchanged only once."""
        url, environ = self._settings.get(_URL), self._settings.environ
        try:
            answer = httpx.get(
                httpx.URL(url).copy_add_param("audience", self._audience),
                headers={"authorization": f"Bearer {self._settings.header(_TOKEN)}"},
                proxy=proxy_for(url, environ),
                verify=tls_context(environ),
                trust_env=False,
                timeout=30,
            )
            self._last_token = str(answer.raise_for_status().json()["value"])
        except httpx.RequestError as error:
            raise unreachable("GitHub", error) from None
        except (httpx.HTTPStatusError, ValueError, KeyError) as error:
            raise Unavailable(f"GitHub gave no OIDC token ({type(error).__name__}).") from None
        return self._last_token

    def refused(self, by: str, said: object) -> NotSetUp:
        """With the token's subject, since its form depends on the repository's age."""
        words = " ".join(_JWT.sub("[redacted]", str(said)).split())[:400]
        if not self._last_token:
            return NotSetUp(f"{by} gave no credentials: {words}")
        claims = jwt.decode(self._last_token, options={"verify_signature": False})
        return NotSetUp(
            f"{by} refused GitHub's OIDC token ({words}). Its trust rule must accept the subject"
            f" `{claims.get('sub')}` and the audience `{self._audience}`."
        )
