"""Acting as a GitHub App: its signed requests, and the tokens of its installations."""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property, partial
from http import HTTPStatus
from typing import Self

from pydantic import BaseModel, Field
lazy import jwt
lazy from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from bot.clock import Clock
from bot.errors import NotSetUp, Unavailable
from bot.github.client import Api, Refusal
from bot.github.workflows import APP_ID, APP_PRIVATE_KEY

log = logging.getLogger(__name__)

PUBLIC_API_URL = "https://api.github.com"
CLOCK_DRIFT = timedelta(minutes=1)
SIGNATURE_LIFE = timedelta(minutes=9)  # GitHub allows ten
RENEW_WITH = timedelta(minutes=15)  # left to live: more than the longest git command takes
REPLICATION_TIME = timedelta(seconds=15)  # for which GitHub may reject a new token
MIN_RETRY_DELAY = timedelta(seconds=1)


class _Token(BaseModel):
    token: str = Field(repr=False)
    expires_at: datetime


class _Installation(BaseModel):
    id: int
    suspended_at: datetime | None = None


class _Repository(BaseModel):
    full_name: str
    archived: bool = False
    disabled: bool = False


class App:
    def __init__(self, api_url: str, app_id: str, private_key: str, clock: Clock) -> None:
        self._api_url, self._id, self._clock = api_url, str(app_id).strip(), clock
        self._key = _load_private_key(private_key)
        self._api = Api(api_url, self._signature, clock)

    @classmethod
    def from_environment(cls, environ: Mapping[str, str], clock: Clock) -> Self | None:
        """Empty counts as unset, because a workflow passes a missing secret that way."""
        app_id, key = (environ.get(name, "").strip() for name in (APP_ID, APP_PRIVATE_KEY))
        if not app_id and not key:
            return None
        if not app_id or not key:
            given, missing = (APP_ID, APP_PRIVATE_KEY) if app_id else (APP_PRIVATE_KEY, APP_ID)
            raise NotSetUp(f"{given} is set but {missing} is not. Set both, or neither.")
        return cls(environ.get("GITHUB_API_URL") or PUBLIC_API_URL, app_id, key, clock)

    @cached_property
    def login(self) -> str:
        """The name under which the App's writes appear."""
        try:
            return f"{self._api.get('/app')['slug']}[bot]"
        except Refusal as refusal:
            raise self._not_accepted(refusal) from refusal

    def token_for(self, repository: str) -> Callable[[], str]:
        """Call the result before each use, from any thread. Its tokens reach only `repository`."""
        return _Renewing(lambda: self._mint_for(repository), self._clock)

    def repositories(self) -> list[str]:
        """Those of all installations, except where nothing could be written."""
        try:
            listed = list(map(_Installation.model_validate, self._api.list("/app/installations")))
        except Refusal as refusal:
            raise self._not_accepted(refusal) from refusal
        names: list[str] = []
        for installation in (it for it in listed if not it.suspended_at):
            try:
                names += self._repositories_of(installation)
            except (Refusal, Unavailable) as error:  # one owner's trouble must not hide the rest
                log.warning("Installation %s could not be listed. %s", installation.id, error)
        return names

    def _repositories_of(self, installation: _Installation) -> list[str]:
        mint = partial(self._mint, installation, permissions={"metadata": "read"})
        token = _Renewing(mint, self._clock)
        pages = Api(self._api_url, token, self._clock).pages("/installation/repositories")
        listed = (_Repository.model_validate(it) for page in pages for it in page["repositories"])
        return [it.full_name for it in listed if not (it.archived or it.disabled)]

    def _mint_for(self, repository: str) -> _Token:
        try:
            found = _Installation.model_validate(self._api.get(f"/repos/{repository}/installation"))
            return self._mint(found, repositories=[repository.partition("/")[2]])
        except Refusal as refusal:
            if refusal.status == HTTPStatus.UNAUTHORIZED:
                raise self._not_accepted(refusal) from refusal
            if refusal.status == HTTPStatus.NOT_FOUND:
                advice = f"is not installed on {repository}. Install it from its page on GitHub."
            else:
                advice = f"may not act on {repository}. {refusal}"
            raise NotSetUp(f"App {self._id} {advice}") from refusal

    def _mint(self, installation: _Installation, **narrowed_to: object) -> _Token:
        path = f"/app/installations/{installation.id}/access_tokens"
        return _Token.model_validate(self._api.insist("POST", path, **narrowed_to))

    def _signature(self) -> str:
        now = self._clock.now()
        claims = {"iss": self._id, "iat": now - CLOCK_DRIFT, "exp": now + SIGNATURE_LIFE}
        return jwt.encode(claims, self._key)

    def _not_accepted(self, refusal: Refusal) -> NotSetUp:
        return NotSetUp(
            f"{APP_ID} and {APP_PRIVATE_KEY} were refused. Check that they belong to one App,"
            f" and that this machine's clock is right. {refusal}"
        )


class _Renewing:
    """A `ReplicatingTokenSource` that renews an installation's token before it expires."""

    def __init__(self, mint: Callable[[], _Token], clock: Clock) -> None:
        self._mint, self._clock = mint, clock
        self._held: _Token | None = None
        self._minted_at = clock.now()
        self._lock = threading.Lock()

    def __call__(self) -> str:
        with self._lock:
            if self._held is None:
                self._held = self._mint_token()
            elif self._needs_renewal(self._held):
                try:
                    self._held = self._mint_token()
                except Unavailable:  # the old one will do while it lasts
                    if self._held.expires_at - self._clock.now() < CLOCK_DRIFT:
                        raise
            return self._held.token

    def wait_for_replication(self) -> bool:
        """Each delay doubles the token's age, up to `REPLICATION_TIME`."""
        age = self._clock.now() - self._minted_at
        if age >= REPLICATION_TIME:
            return False
        self._clock.sleep(min(max(age, MIN_RETRY_DELAY), REPLICATION_TIME - age))
        return True

    def _needs_renewal(self, token: _Token) -> bool:
        """Never for a new token, whose retries would otherwise be endless on a skewed clock."""
        now = self._clock.now()
        return token.expires_at - now < RENEW_WITH and now - self._minted_at > CLOCK_DRIFT

    def _mint_token(self) -> _Token:
        token = self._mint()
        self._minted_at = self._clock.now()
        return token


def _load_private_key(pasted: str) -> jwt.Key:
    pem = pasted.replace("\\r", "").replace("\\n", "\n").replace("\r", "").strip()
    with suppress(jwt.InvalidKeyError, ValueError, TypeError):
        key = jwt.Key.load(pem, "RS256")
        if isinstance(key.prepared, RSAPrivateKey):
            return key
    raise NotSetUp(
        f"{APP_PRIVATE_KEY} is not an App's private key."
        " Give it the whole content of the .pem file, with the BEGIN and END lines."
    )
