"""Anthropic's own API, with a key or with GitHub's OIDC token."""

from collections.abc import Callable
from functools import cached_property

import httpx
lazy from anthropic import AnthropicError, APIConnectionError, DefaultHttpxClient
lazy from anthropic.lib.credentials import TokenCache, WorkloadIdentityCredentials

from bot.config import Provider
from bot.errors import NotSetUp
from bot.workspace.gateway.oidc import GitHubIdentity
from bot.workspace.gateway.routes import ModelCall
from bot.workspace.gateway.runner_network import proxy_for, tls_context
from bot.workspace.gateway.settings import Settings
from bot.workspace.gateway.token_services import raise_if_unavailable, unreachable
from bot.workspace.gateway.upstream import Upstream

API = "https://api.anthropic.com"
_KEY, _RULE = "ANTHROPIC_API_KEY", "ANTHROPIC_FEDERATION_RULE_ID"
_ORGANIZATION, _SERVICE_ACCOUNT = "ANTHROPIC_ORGANIZATION_ID", "ANTHROPIC_SERVICE_ACCOUNT_ID"
_NO_SUBSCRIPTIONS = "A subscription's token cannot be used, because its terms appear to forbid it."


class Anthropic(Upstream):
    secrets = (_KEY,)
    variables = (
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_WORKSPACE_ID",
        _RULE,
        _ORGANIZATION,
        _SERVICE_ACCOUNT,
    )
    needs_a_secret = takes_oidc = True

    def __init__(self, provider: Provider, settings: Settings) -> None:
        super().__init__(provider, settings)
        self._key, self._identity = settings.header(_KEY), GitHubIdentity(settings, API)
        if self._key.startswith("sk-ant-oat"):
            raise NotSetUp(f"Set {_KEY} to a key from the Claude Console. {_NO_SUBSCRIPTIONS}")
        if not self._key:
            self._require_federation()
        self.url = settings.url("ANTHROPIC_BASE_URL") or API
        self.credential = _KEY if self._key else _RULE
        self._workspace = settings.header("ANTHROPIC_WORKSPACE_ID")

    def _require_federation(self) -> None:
        settings = self.settings
        if not settings.get(_RULE):
            why = f" {_NO_SUBSCRIPTIONS}" if settings.get("CLAUDE_CODE_OAUTH_TOKEN") else ""
            raise settings.missing(f"No model key: set {_KEY}.{why}")
        self._identity.require(_RULE)
        if not settings.get(_ORGANIZATION):
            raise NotSetUp(f"{_RULE} is set, so {_ORGANIZATION} is needed too.")

    def sign(self, request: httpx.Request, call: ModelCall) -> None:
        headers = request.headers
        if not self._key:  # the workspace is part of the token
            headers["authorization"] = f"Bearer {self._federated_token()}"
            betas = (headers.get("anthropic-beta"), "oauth-2025-04-20")
            headers["anthropic-beta"] = ",".join(filter(None, betas))
            return
        # In the client's own form, which a proxy at ANTHROPIC_BASE_URL may go by.
        if call.had_bearer_token:
            headers["authorization"] = f"Bearer {self._key}"
        else:
            headers["x-api-key"] = self._key
        if self._workspace:
            headers["anthropic-workspace-id"] = self._workspace

    def _federated_token(self) -> str:
        try:
            return self._renewed_token()
        except APIConnectionError as error:
            raise unreachable("Anthropic", error) from None
        except AnthropicError as error:
            raise_if_unavailable("Anthropic", getattr(error, "status_code", None) or 400)
            raise self._identity.refused("Anthropic", error) from None

    @cached_property
    def _renewed_token(self) -> Callable[[], str]:
        settings = self.settings
        exchange = WorkloadIdentityCredentials(
            identity_token_provider=self._identity.token,
            federation_rule_id=settings.get(_RULE),
            organization_id=settings.get(_ORGANIZATION),
            service_account_id=settings.get(_SERVICE_ACCOUNT) or None,
            workspace_id=self._workspace or None,
            http_client=DefaultHttpxClient(
                proxy=proxy_for(self.url, settings.environ),
                verify=tls_context(settings.environ),
                trust_env=False,
                timeout=30,
            ),
        )
        exchange.bind_base_url(self.url)
        return TokenCache(exchange).get_token
