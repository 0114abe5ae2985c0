"""A registry's credential, and the form in which that registry takes it."""

import logging
from base64 import b64encode
from collections.abc import Mapping
from http import HTTPStatus

import httpx

from bot.config import CONFIG_PATH
from bot.config.registry import Registry
from bot.errors import NotSetUp
from bot.workspace.gateway.http_relay import Fetch, Refusal

log = logging.getLogger(__name__)

# The users that Python indexes and git hosts expect beside a token. Most take any name.
_TOKEN_USERS = ("__token__", "x-access-token")
# Others could change what a request means, as X-HTTP-Method-Override does. With Range, an answer
# that repeats the credential could be fetched in pieces too small to be masked.
_SENT = (
    "accept",
    "accept-encoding",
    "cache-control",
    "content-encoding",
    "content-type",
    "git-protocol",
    "if-modified-since",
    "if-none-match",
    "user-agent",
)
_WITHHELD = ("set-cookie", "accept-ranges")  # a session's cookie is as good as the credential


class Login:
    def __init__(self, registry: Registry, environ: Mapping[str, str]) -> None:
        self.registry = registry
        self._secret = _secret_of(registry, environ)
        self._forms = _forms_of(self._secret, registry.username)  # the likeliest first
        self._has_worked = self._has_warned = False

    @property
    def secrets(self) -> tuple[str, ...]:
        """Each text from which the credential could be had."""
        user, _, password = self._secret.partition(":")
        encoded = (form.partition(" ")[2].rstrip("=") for form in self._forms)
        return (self._secret, password or user, *encoded)

    async def send(self, request: httpx.Request, fetch: Fetch) -> httpx.Response:
        """Send `request` with the credential, in one form after another until one is taken.

        Some registries answer a stranger with 403 or 404. Once a form has worked, those are
        believed, or each missing package would count as failed logins.
        """
        doubted = (401,) if self._has_worked else (401, 403, 404)
        answers = {}
        for form in self._forms:
            response = await fetch(_with_credential(request, form))
            for name in _WITHHELD:
                response.headers.pop(name, None)
            if response.status_code not in doubted:
                self._has_worked |= not response.is_error
                answers = {form: response}
                break
            await response.aread()
            if response.status_code != HTTPStatus.UNAUTHORIZED:
                answers[form] = response
        if not answers:
            raise self._refusal()
        best = next(iter(answers))
        self._forms = (best, *(form for form in self._forms if form != best))
        return answers[best]

    def _refusal(self) -> Refusal:
        """Not the registry's 401, at which pip and git would ask for a password."""
        reason = f"{self.registry.url} does not accept the secret {self.registry.secret}."
        if not self._has_warned:  # pip hides the reason
            self._has_warned = True
            log.warning("%s", reason)
        return Refusal(HTTPStatus.FORBIDDEN, reason)


def _secret_of(registry: Registry, environ: Mapping[str, str]) -> str:
    secret = environ.get(registry.secret, "").strip()
    if not secret:
        raise NotSetUp(
            f"The secret {registry.secret} is missing or empty, and `registries` in {CONFIG_PATH} "
            f"needs it for {registry.url}. On GitHub, add the secret, run "
            "`factory init --force` and commit the workflows. On your own machine, set a variable "
            "of that name."
        )
    if not secret.isprintable():
        raise NotSetUp(
            f"The secret {registry.secret} must be one line: a token, or `user:password`."
        )
    return secret


def _forms_of(secret: str, username: str | None) -> tuple[str, ...]:
    """The values of `Authorization` that `secret` may be meant as."""
    if username:
        return (_basic(f"{username}:{secret}"),)
    bearer = (f"Bearer {secret}",) if secret.isascii() else ()
    if ":" in secret:
        return (_basic(secret), *bearer)
    return (*bearer, *(_basic(f"{user}:{secret}") for user in _TOKEN_USERS))


def _basic(pair: str) -> str:
    return f"Basic {b64encode(pair.encode()).decode()}"


def _with_credential(request: httpx.Request, form: str) -> httpx.Request:
    headers = [header for header in request.headers.raw if header[0].decode().lower() in _SENT]
    return httpx.Request(
        request.method,
        request.url,
        headers=[*headers, (b"authorization", form.encode())],
        content=request.content if request.method == "POST" else None,
        extensions=request.extensions,
    )
